"""The verdict of the lifelong protocol, whose uncertainty comes from the seeds."""

from dataclasses import replace

import numpy as np

from lad_core.names import detector_title, learner_title
from lad_core.runs.results import Results
from lad_core.runs.verdict.ranking import TOO_LARGE, Kind, Pair, Verdict, compare, listed
from lad_core.strategies import STRATEGIES


def judge_lifelong(results: Results) -> Verdict:
    verdict = _ranked(results)
    if verdict.pick is None:
        return verdict
    tasks = results.select(*verdict.pick)
    auc, alarms = (
        float(np.mean([results.figures(task, metric)["lifelong"] for task in tasks]))
        for metric in ("roc_auc", "false_alarm_rate")
    )
    return replace(verdict, roc_auc=auc, false_alarm_rate=alarms)


def _ranked(results: Results) -> Verdict:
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
        sentences = [f"Over {seeds} seeds, no difference that matters was found among {listed(tied)}."]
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
        sentences.append(f"More seeds are needed to rule out {listed(undecided)}.")
    if not scores.std().any():
        sentences.append("The seeds changed nothing here, so this holds for this one scenario only.")
    return Verdict(kind, headline, [*sentences, *_meaning(results, pick)], pick, table)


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
