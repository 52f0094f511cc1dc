"""One input, answered block by block: an output row for each of its rows, in their order."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from lad_core.data.clock import time_order
from lad_core.kept.about import About
from lad_core.kept.arrivals import Arrivals, Rows
from lad_core.kept.in_batches import InBatches
from lad_core.kept.in_time import InTime, digests
from lad_core.kept.tally import Tally
from lad_core.phrases import quote
from lad_core.protocols.backtest import Judged
from lad_core.reading.stacking import distinct

Watcher = InTime | InBatches
CHUNK_CELLS, MOST_CHUNK_ROWS = 2**22, 20_000  # of features at a time
SAMPLE_ROWS = 200


class Answering:
    """When `learning`, it changes the `watchers`, and adds one for each new series."""

    def __init__(
        self,
        about: About,
        watchers: dict[str, Watcher],
        learning: bool,
        explain: bool,
        tell: Callable[[str], None],
    ) -> None:
        self._about, self._learning, self._explain = about, learning, explain
        self._watchers = watchers if learning else dict(watchers)
        self._frozen: dict[str, Watcher] = {}
        # As they were before this input, whose own rows may well repeat each other.
        self._ends = {
            name: (each.last_time, Counter(each.last_rows))
            for name, each in watchers.items()
            if isinstance(each, InTime)
        }
        self.tally = Tally(about, tell)

    def answer(self, arrivals: Arrivals, marks: np.ndarray | None = None) -> pd.DataFrame:
        """All that is known of each row. `marks` are a user's, and go before the file's labels."""
        known = (
            arrivals.labels if self._learning and self._about.uses_labels else np.full(len(arrivals), np.nan)
        )
        known = known if marks is None else np.where(np.isnan(marks), known, marks)
        parts = [
            part
            for name, rows in self._by_series(arrivals)
            for part in self._series(name, arrivals, rows, known)
        ]
        none = {"score": np.nan, "flag": False, "concept": "", "unknown": 0, "threshold": np.nan}
        judged = pd.concat(parts) if parts else pd.DataFrame(none, index=[])
        judged = judged.reindex(range(len(arrivals))).fillna(none | {"seen": False})
        judged = judged.astype({name: int for name in ("flag", "unknown", "seen") if name in judged})
        judged.insert(0, "row", self.tally.rows + 1 + np.arange(len(judged)))
        self.tally.add(judged, arrivals)
        return judged

    def as_output(self, judged: pd.DataFrame, arrivals: Arrivals) -> pd.DataFrame:
        """The columns for a user, and after them those of the file that are no features."""
        own = ["row", "score", "flag", "concept", "unknown", "threshold"]
        own += ["seen"] * self._about.backtested + ["causes"] * self._explain
        table = pd.concat([judged.reindex(columns=own).fillna({"seen": 0}), arrivals.carried], axis=1)
        return table.set_axis(distinct(table.columns), axis=1)

    def finish(self) -> None:
        if self._learning:
            self.tally.learned += sum(watcher.finish() for watcher in self._watchers.values())
        self.tally.finish()

    def _by_series(self, arrivals: Arrivals) -> Iterator[tuple[str, np.ndarray]]:
        filled = np.flatnonzero(~arrivals.empty)
        if "" in self._watchers:
            yield from [("", filled)] if len(filled) else []
            return
        names = arrivals.series().iloc[filled]
        for name, places in names.groupby(names.to_numpy(), sort=False).indices.items():
            if name not in self._watchers:
                self._add_series(name, arrivals.features.iloc[filled[places[:SAMPLE_ROWS]]])
            yield name, filled[places]

    def _add_series(self, name: str, first_rows: pd.DataFrame) -> None:
        known = {other: each for other, each in self._watchers.items() if isinstance(each, InTime)}
        like = min(known, key=lambda n: known[n].unlikeness(known[n].learner.encoder.transform(first_rows)))
        self._watchers[name] = known[like].for_another_series()
        self.tally.tell(
            f"{quote(name)} is a new series, and goes on from the one most like it, {quote(like)}."
        )

    def _series(
        self, name: str, arrivals: Arrivals, rows: np.ndarray, marks: np.ndarray
    ) -> Iterator[pd.DataFrame]:
        watcher = self._watchers[name]
        times = np.zeros(len(rows))
        if isinstance(watcher, InTime):
            order, times = time_order(self._times(name, watcher, arrivals, rows))
            rows, times = rows[order], times[order]
        encoder = watcher.learner.encoder
        size = int(np.clip(CHUNK_CELLS // (sum(encoder.widths) * self._about.blocks), 1, MOST_CHUNK_ROWS))
        for start in range(0, len(rows), size):
            places = rows[start : start + size]
            features = arrivals.features.iloc[places]
            gaps = bool(self._about.backtested or watcher.learner.context)
            new = Rows(encoder.transform(features, gaps=gaps), times[start : start + size], marks[places])
            unknown = pd.DataFrame(encoder.unknown(features))
            self.tally.unknown.update(unknown.sum().to_dict())
            seen = self._seen(name, new)
            for is_old in (True, False):
                if (own := seen == is_old).any():
                    judged = self._judge(name, new[own], is_old)
                    yield pd.DataFrame(judged, places[own]).assign(
                        concept=_concept_names(watcher, judged),
                        concept_number=judged.get("concept", np.nan),
                        unknown=unknown.sum(axis=1).to_numpy()[own],
                        seen=is_old,
                        time=new.times[own],
                        series=name,
                    )

    def _times(self, name: str, watcher: InTime, arrivals: Arrivals, rows: np.ndarray) -> np.ndarray:
        latest = self._frozen.get(name, watcher)
        assert isinstance(latest, InTime)
        last = max(latest.last_time, latest.before)
        last = last if np.isfinite(last) else watcher.origin
        times = arrivals.times(rows, last)
        if times is None:
            if self._about.columns.time:
                self.tally.tell(
                    "The rows have no time, and are taken to follow the last ones in their order."
                )
            return last + watcher.step * np.arange(1, len(rows) + 1)
        return times if np.isfinite(times[0]) else np.append(last, times[1:])

    def _seen(self, name: str, new: Rows) -> np.ndarray:
        """The rows that are not later than the last one taken, and so are never learned."""
        watcher = self._watchers[name]
        if not isinstance(watcher, InTime):
            return np.zeros(len(new), bool)
        seen = new.times < watcher.last_time
        end, known = self._ends.get(name, (-np.inf, Counter()))
        tied = np.flatnonzero(new.times == end)
        for place, digest in zip(tied, digests(new.encoded[tied]), strict=True):
            seen[place] |= known[digest] > 0
            known[digest] -= 1
        return seen

    def _judge(self, name: str, rows: Rows, seen: bool) -> Judged:
        watcher = self._watchers[name]
        if seen:
            assert isinstance(watcher, InTime)
            self.tally.latest_known = watcher.last_time
            parts = replace(watcher.frozen(-np.inf), before=np.inf).score(rows, self._explain)
        elif self._learning:
            parts = watcher.learn(rows, self._explain)
        else:
            if name not in self._frozen:
                self._frozen[name] = watcher.frozen(rows.times[0])
            parts = self._frozen[name].score(rows, self._explain)
        judged = list(parts)
        return {column: np.concatenate([part[column] for part in judged]) for column in judged[0]}


def _concept_names(watcher: Watcher, judged: Judged) -> np.ndarray | str:
    if "concept" not in judged:
        return ""
    further = [f"Concept {number + 1}" for number in range(len(watcher.names), judged["concept"].max())]
    return np.array([*watcher.names, *further], object)[judged["concept"] - 1]
