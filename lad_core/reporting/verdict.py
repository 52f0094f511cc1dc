"""Which learner to use, and how sure that is. The method is in docs/results.md."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from lad_core.reporting.names import detector_title, learner_title
from lad_core.runs.results import Results
from lad_core.strategies import STRATEGIES

LEVEL = 0.05  # the most often that a false winner is named
TOO_SMALL = 0.005  # a difference in ROC-AUC below this is a tie, however certain
TOO_LARGE = 0.02  # a difference above this is no tie, however uncertain

Pair = tuple[str, str]  # detector, strategy
Kind = Literal["winner", "tie", "undecided", "one-seed", "alone", "none"]


@dataclass(frozen=True)
class Verdict:
    kind: Kind
    headline: str
    sentences: list[str] = field(default_factory=list)
    pick: Pair | None = None  # recommended, or else the one in front
    comparisons: pd.DataFrame | None = None

    @property
    def wants_seeds(self) -> bool:
        return self.kind in ("one-seed", "undecided")


def compare(scores: pd.DataFrame) -> pd.DataFrame:
    """Each candidate (a column) against the leader, paired by seed (a row), best first."""
    seeds, candidates = scores.shape
    scores = scores[scores.mean().sort_values(ascending=False, kind="stable").index]
    behind = scores.rsub(scores.iloc[:, 0], axis=0)
    # Any of the candidates might have come out in front, so the level is shared among them all.
    margin = stdtrit(seeds - 1, 1 - LEVEL / max(candidates, 2)) * behind.std() / np.sqrt(seeds)
    table = pd.DataFrame({"mean": scores.mean(), "behind": behind.mean()})
    table["low"], table["high"] = table["behind"] - margin, table["behind"] + margin
    beaten = (table["low"] > 0) & (table["behind"] >= TOO_SMALL)
    table["standing"] = np.select([beaten, table["behind"] > TOO_LARGE], ["beaten", "undecided"], "tied")
    return table


def judge(results: Results) -> Verdict:
    rows = results.lifelong()
    if results.run.experiment.setting != "concept-aware":
        told = {component.name for component in STRATEGIES if "needs-id" in component.traits}
        rows = rows[np.array([task.strategy_choice.name not in told for task in results.tasks], dtype=bool)]
    scores = rows.pivot_table("lifelong", "seed", ["detector", "strategy"], sort=False).dropna()
    if scores.empty:
        advice = "MSTE must be told the concept, which this setting withholds. Add Concept memory or Replay."
        return Verdict("none", "Nothing to recommend yet", [advice] if results.tasks and rows.empty else [])

    table = compare(scores)
    leader, seeds = table.index[0], len(scores)
    name = learner_title(*leader)
    if len(table) == 1:
        alone = "Add detectors or strategies to see whether another does better."
        return Verdict("alone", f"{name} is the only candidate", [*_meaning(results, leader), alone], leader)
    if seeds == 1:
        lead = f"{name} is in front, but a single repeat cannot tell skill from luck. Run more seeds."
        return Verdict(
            "one-seed", "One seed cannot tell which is best", [lead, *_meaning(results, leader)], leader
        )

    tied, undecided = (table.index[table["standing"] == standing] for standing in ("tied", "undecided"))
    kind: Kind
    if len(tied) > 1:
        seconds = (
            (rows["fit_seconds"] + rows["score_seconds"]).groupby([rows["detector"], rows["strategy"]]).mean()
        )
        pick = min(tied, key=seconds.__getitem__)
        kind, headline = "tie", f"It is a tie: use {learner_title(*pick)}, the cheapest"
        sentences = [f"Over {seeds} seeds, no difference that matters was found among {_listed(tied)}."]
    elif len(undecided):
        pick, kind, headline, sentences = (
            leader,
            "undecided",
            f"{name} leads, but it is too early to be sure",
            [],
        )
    else:
        pick, kind, headline, second = leader, "winner", f"Use {name}", table.iloc[1]
        sentences = [
            f"It beat every other candidate over {seeds} seeds. The runner-up, "
            f"{learner_title(*table.index[1])}, is {second['behind']:.3f} behind "
            f"(between {second['low']:.3f} and {second['high']:.3f})."
        ]
    if len(undecided):
        sentences.append(f"More seeds are needed to rule out {_listed(undecided)}.")
    if not scores.std().any():
        sentences.append("The seeds changed nothing here, so this holds for this one scenario only.")
    return Verdict(kind, headline, [*sentences, *_meaning(results, pick)], pick, table)


def _listed(pairs: pd.Index) -> str:
    names = [learner_title(*pair) for pair in pairs]
    names = names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _meaning(results: Results, pick: Pair) -> list[str]:
    auc, alarms = (
        results.lifelong(metric).groupby(["detector", "strategy"])["lifelong"].mean()
        for metric in ("roc_auc", "false_alarm_rate")
    )
    sentences = [
        f"Across all it has learned, {learner_title(*pick)} ranks an anomaly above a normal row "
        f"{auc[pick]:.0%} of the time, and flags {alarms[pick]:.0%} of normal rows by mistake."
    ]
    naive = (pick[0], "naive")
    if naive in auc and naive != pick:
        sentences.append(
            f"Simply retraining {detector_title(pick[0])} on each new concept manages {auc[naive]:.0%}, "
            f"and flags {alarms[naive]:.0%} of normal rows."
        )
    if naive == pick and auc.get((pick[0], "mste"), 0) > auc[pick] + TOO_LARGE:
        sentences.append(
            f"It forgets: a separate model for each concept reaches {auc[pick[0], 'mste']:.0%}. "
            "Concept memory aims for that without being told the concept."
        )
    return sentences
