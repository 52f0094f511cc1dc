"""The verdict of a backtest, whose uncertainty comes from which faults and which stretches of time it met."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from lad_core.data.lengths import length_in_words
from lad_core.names import learner_title
from lad_core.phrases import count
from lad_core.runs.results import Results
from lad_core.runs.verdict.ranking import LEVEL, Kind, Pair, Verdict, compare, listed

FEWEST_BLOCKS = 3
OVER_BUDGET = (
    0.03  # a learner whose false alarms exceed the budget by more is passed over, if another's do not
)
WITHOUT_LABELS = ("temporal", "concept-memory")  # the best in the benchmarks


def judge_backtest(results: Results) -> Verdict:
    means = results.backtest_means()
    budget = results.run.experiment.false_alarm_rate
    rates = means["false_alarm_rate"].fillna(means["alarm_rate"])
    within = rates <= max(budget, rates.min()) + OVER_BUDGET
    if means["roc_auc"].isna().any():
        verdict = _without_faults(means[within], budget)
    else:
        verdict = _ranked(results, means[within])
    assert verdict.pick
    row = means.loc[verdict.pick]
    sentences = [*_meaning(results, verdict.pick, row, budget), *verdict.sentences]
    if not within.all():
        sentences.append(
            f"Passed over for raising far more alarms than the budget: {listed(means.index[~within])}."
        )
    auc = None if pd.isna(row["roc_auc"]) else float(row["roc_auc"])
    rate = float(rates[verdict.pick])
    return replace(verdict, sentences=sentences, protocol="backtest", roc_auc=auc, false_alarm_rate=rate)


def _without_faults(means: pd.DataFrame, budget: float) -> Verdict:
    pick = WITHOUT_LABELS if WITHOUT_LABELS in means.index else (means["alarm_rate"] - budget).abs().idxmin()
    why = "No judged row is labelled as a fault, so nothing shows which learner finds faults best."
    return Verdict("unlabelled", f"No faults to measure with: start with {learner_title(*pick)}", [why], pick)


def _ranked(results: Results, means: pd.DataFrame) -> Verdict:
    blocks = pd.DataFrame(
        {pair: _roc_auc_by_block(results, pair, means["roc_auc"][pair]) for pair in means.index}
    )
    leader = means["roc_auc"].idxmax()
    name, faults = learner_title(*leader), count(int(means["events"][leader]), "fault")
    if len(blocks) < FEWEST_BLOCKS:
        few = f"With only {faults} after the history, skill cannot be told from luck."
        return Verdict("undecided", f"{name} leads, but there are too few faults to be sure", [few], leader)

    table = compare(blocks)
    low, _ = _interval(blocks[leader].to_numpy(), len(means))
    if low <= 0.5:
        why = f"Over {faults}, the leader's ROC-AUC may be as low as {max(low, 0):.2f}; chance has 0.5."
        return Verdict("no-signal", "No learner is clearly better than chance here", [why], leader, table)
    if len(table) == 1:
        return Verdict("alone", f"{name} is the only candidate", [], leader)

    tied, undecided = (table.index[table["standing"] == standing] for standing in ("tied", "undecided"))
    kind: Kind
    if len(tied) > 1:
        # Among learners that rank alike, an operator is best served by the most faults caught.
        pick = max(tied, key=lambda pair: (means["events_caught"][pair], means["average_precision"][pair]))
        kind, headline = "tie", f"It is a tie: use {learner_title(*pick)}"
        sentences = [f"Over {faults}, {listed(tied)} rank rows about equally well; none of them caught more."]
    elif len(undecided):
        pick, kind, headline, sentences = (
            leader,
            "undecided",
            f"{name} leads, but it is too early to be sure",
            [],
        )
    else:
        pick, kind, headline = leader, "winner", f"Use {name}"
        sentences = [f"Over {faults}, it beat every other candidate by more than luck explains."]
    if len(undecided):
        sentences.append(f"More faults are needed to rule out {listed(undecided)}.")
    return Verdict(kind, headline, sentences, pick, table)


def _roc_auc_by_block(results: Results, pair: Pair, whole: float) -> np.ndarray:
    """Jackknife values: their mean is the ROC-AUC, and their spread how much any one block matters."""
    tasks = results.select(*pair, protocol="backtest")
    without = np.mean([results.backtest(task).figures.roc_auc_without_block for task in tasks], axis=0)
    return whole + (len(without) - 1) * (without.mean() - without) if len(without) else without


def _interval(values: np.ndarray, candidates: int = 2) -> tuple[float, float]:
    """Of their mean. The level is shared among the candidates, as any might have come out in front."""
    spread = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else 0.0
    margin = stdtrit(max(len(values) - 1, 1), 1 - LEVEL / max(candidates, 2)) * spread
    return float(values.mean() - margin), float(values.mean() + margin)


def _meaning(results: Results, pick: Pair, row: pd.Series, budget: float) -> list[str]:
    name = learner_title(*pick)
    if pd.isna(row["false_alarm_rate"]):
        often = _how_often(row["episodes"], row["episodes_per_day"], "alarm")
        return [
            f"Judging each row before learning it, {name} flagged {row['alarm_rate']:.1%} of rows: {often}."
        ]

    sentences = []
    if row["events"]:
        delay = ""
        if row["events_caught"]:
            seconds, rows = row["median_delay_seconds"], count(round(row["median_delay"]), "row")
            lag = rows if pd.isna(seconds) else length_in_words(seconds)
            delay = f", typically after {lag}" if row["median_delay"] else ", typically at once"
        sentences.append(
            f"Judging each row before learning it, {name} caught {row['events_caught']:.0f} of "
            f"{count(int(row['events']), 'fault')}{delay}; as many alarms at random would catch "
            f"{row['events_by_chance']:.1f}. Its ROC-AUC is {row['roc_auc']:.2f}."
        )
    tasks = results.select(*pick, protocol="backtest")
    low, high = _interval(
        np.mean([results.backtest(t).figures.false_alarm_rate_by_block for t in tasks], axis=0)
    )
    often = _how_often(row["false_episodes"], row["false_episodes_per_day"], "false alarm")
    sentences.append(
        f"Expect it to flag {row['false_alarm_rate']:.1%} of normal rows ({max(low, 0):.1%} to "
        f"{min(high, 1):.1%}; the budget is {100 * budget:g}%): {often}."
    )
    return sentences


def _how_often(episodes: float, per_day: float, what: str) -> str:
    if pd.isna(per_day) or not episodes:
        return f"{count(round(episodes), what)} in all"
    return f"{per_day:,.{0 if per_day >= 10 else 1 if per_day >= 0.1 else 2}f} {what}s a day"
