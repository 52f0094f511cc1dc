"""What a kept learner makes of a new file, for a user to look at before it is learned."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from lad_core import limits
from lad_core.data.series import Series
from lad_core.kept.about import About
from lad_core.kept.arrivals import FAULT, VOUCHED
from lad_core.kept.learner import open_learner
from lad_core.kept.tally import Tally
from lad_core.names import GLOSSARY, learner_title
from lad_core.protocols.figures import Judgements, backtest_figures
from lad_core.reporting.key_figures import KeyFigure, delay_in_words
from lad_core.reporting.track import Lane, Track

MARKS = {"Real fault": FAULT, "Normal": VOUCHED}
MOST_LISTED = 1000  # episodes, the strongest


@dataclass(frozen=True)
class Review:
    """The learner goes on learning through the file, as it will if the user has it learned."""

    file: str
    tally: Tally
    output: pd.DataFrame  # as `lad score` writes it
    judged: pd.DataFrame  # the rows that have a score, as `series` has them
    series: Series
    concepts_before: dict[str, list[str]]  # by series
    concepts_after: dict[str, list[str]]
    rule: tuple[int, int]

    @classmethod
    def of(cls, learner_file: Path, file: Path) -> "Review":
        learner = open_learner(learner_file)
        about, outputs, parts, features = learner.about, [], [], []
        before = {name: watcher.names for name, watcher in learner.watchers.items()}
        with learner.answering(file.name, learning=True, explain=True) as answering:
            for arrivals in learner.read(file):
                limits.check_shape(answering.tally.rows + len(arrivals), arrivals.features.shape[1])
                judged = answering.answer(arrivals)
                outputs.append(answering.as_output(judged, arrivals))
                parts.append(judged.assign(anomaly=arrivals.labels, file=arrivals.files))
                features.append(arrivals.features)
        judged = pd.concat(parts, ignore_index=True).dropna(subset="score")
        judged = judged.reindex(columns=judged.columns.union(["series", "time"], sort=False))
        if not about.backtested:
            judged["time"] = judged["row"].astype(float)
        judged = judged.sort_values(["series", "time"], kind="stable")
        values = pd.concat(features, ignore_index=True).loc[judged.index].reset_index(drop=True)
        judged = judged.reset_index(drop=True).astype({"series": "category"})
        roles = judged[["file", "row", "series", "time", "anomaly"]]
        series = Series(values, roles, about.columns.clock, about.columns.zone, [], None)
        after = {name: watcher.names for name, watcher in learner.watchers.items()}
        alarms = next(iter(learner.watchers.values())).learner.alarms
        rule = alarms.rule if alarms else (1, 1)
        return cls(file.name, answering.tally, pd.concat(outputs), judged, series, before, after, rule)

    @property
    def about(self) -> About:
        return self.tally.about

    @cached_property
    def tracks(self) -> dict[str, Track]:
        title = learner_title(self.about.detector.name, self.about.strategy.name)
        shown = self.judged.assign(time=self.series.times(), after_gap=self.judged["after_gap"].astype(bool))
        shown["concept"] = shown.pop("concept_number")
        shown = shown.drop(columns=[name for name in ("anomaly", "concept") if not shown[name].count()])
        zone = self.series.zone
        return {
            name: Track(
                self.series,
                rows,
                [Lane(None, shown.iloc[rows], zone, title, tuple(self.concepts_after[name]))],
            )
            for name, rows in self.series.parts()
        }

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """Indexed by the position of each one's peak. `first` is that of its first row."""
        tables = []
        for name, track in self.tracks.items():
            [lane] = track.lanes
            table = lane.episode_table().drop(
                columns=["File", "Row in file", "Rows in a fault"], errors="ignore"
            )
            table["Behind it"] = lane.judged["causes"].iloc[lane.peaks].to_numpy()
            table["first"] = lane.judged.index[lane.episodes[:, 0]]
            if len(self.tracks) > 1:
                table.insert(0, "Series", name)
            tables.append(table)
        return pd.concat(tables)

    @cached_property
    def listed_episodes(self) -> pd.DataFrame:
        return self.episodes.nlargest(MOST_LISTED, "Highest score").sort_index().drop(columns="first")

    def marks(self, chosen: pd.Series) -> np.ndarray:
        """For each row of the file, from the key of `MARKS` that some episodes have been given."""
        marks, rows = np.full(self.tally.rows, np.nan), self.judged["row"].to_numpy() - 1
        for peak, mark in chosen[chosen.isin(list(MARKS))].items():
            first, length = self.episodes.loc[peak, ["first", "Rows"]]
            marks[rows[first : first + length]] = MARKS[mark]
        return marks

    @cached_property
    def concepts(self) -> pd.DataFrame:
        """Those that were recognised, and those that learning the file adds."""
        counts = self.judged.groupby(["series", "concept"])["flag"].agg(["size", "sum"])
        rows = []
        for series in self.tracks:
            for concept in self.concepts_after[series]:
                size, flagged = counts.loc[series, concept] if (series, concept) in counts.index else (0, 0)
                new = concept not in self.concepts_before.get(series, [concept])
                if size or new:
                    rows.append((series, concept, "New" if new else "Recognised", size, flagged))
        table = pd.DataFrame(rows, columns=["Series", "Concept", "Is", "Rows", "Flagged"])
        return table if len(self.tracks) > 1 else table.drop(columns="Series")

    @cached_property
    def key_figures(self) -> list[KeyFigure]:
        """Beside what was promised. Rows that it has seen before would flatter it, and are left out."""
        judged, promise = self.judged[self.judged["seen"] == 0], self.about.promise
        if judged.empty:
            return []
        scores, flags, anomaly, gaps = (
            judged[name].to_numpy() for name in ("score", "flag", "anomaly", "after_gap")
        )
        seconds = judged["time"].to_numpy() if self.series.clock == "dates" else None
        figures = backtest_figures(Judgements(scores, flags == 1, anomaly, gaps.astype(bool), seconds))
        rate = f"{promise.false_alarm_rate:.1%}"
        if figures.false_alarm_rate is None:
            found = [("Rows flagged", f"{figures.alarm_rate:.1%}", f"promised {rate} of normal rows")]
        else:
            found = [("False alarms", f"{figures.false_alarm_rate:.1%}", f"promised {rate}")]
        if figures.events and self.about.backtested:
            before = (
                f"in the backtest {promise.events_caught:,} of {promise.events:,}" if promise.events else ""
            )
            found.append(("Faults caught", f"{figures.events_caught:,} of {figures.events:,}", before))
            found.append(("Delay", delay_in_words(figures), "typical, to the first alarm"))
        if figures.roc_auc is not None:
            promised = "" if promise.roc_auc is None else f"promised {promise.roc_auc:.2f}"
            found.append(("ROC-AUC", f"{figures.roc_auc:.2f}", promised))
        if self.about.backtested:
            found.append(("Alarms", f"{figures.episodes:,}", "runs of flagged rows"))
        return [KeyFigure(*figure, GLOSSARY[figure[0]]) for figure in found]


def history_table(about: About) -> pd.DataFrame:
    """Newest first."""
    columns = {"when": "When", "source": "From", "rows": "Rows", "flagged": "Flagged", "learned": "Learned"}
    table = pd.DataFrame([update.model_dump() for update in about.updates[::-1]], columns=list(columns))
    table["when"] = [f"{datetime.fromtimestamp(when):%d %b %Y %H:%M}" for when in table["when"]]
    return table.rename(columns=columns)
