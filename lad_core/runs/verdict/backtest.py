"""The verdict of a backtest, whose uncertainty comes from which faults and which stretches of time it met."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lad_core.data.lengths import length_in_words
from lad_core.names import learner_title
from lad_core.phrases import count
from lad_core.runs.results import Results
from lad_core.runs.verdict.ranking import Pair, Verdict, compare, listed, margin

FEWEST_BLOCKS = 3
OVER_BUDGET = 0.03  # by more than this, a learner's false alarms break the promise
PROMISING = 0.75  # a ROC-AUC that is more likely short of faults than of skill
CLOSE = 0.05  # in ROC-AUC
WITHOUT_LABELS = ("temporal", "concept-memory")  # the best in the benchmarks


def judge_backtest(results: Results) -> Verdict:
    means = results.backtest_means()
    budget = results.run.experiment.false_alarm_rate
    # Without labels the alarms include the faults, so they say nothing against a learner.
    least = pd.Series([_false_alarm_range(results, pair)[0] for pair in means.index], means.index)
    within = least <= max(budget, least.min()) + OVER_BUDGET
    if means["roc_auc"].isna().any():
        verdict = _without_faults(means[within], budget)
    else:
        verdict = _ranked(results, means[within], len(means))
    assert verdict.pick
    row = means.loc[verdict.pick]
    rate = _expected_rate(results, verdict.pick, row, budget)
    sentences = [*_meaning(results, verdict.pick, row, budget, rate), *verdict.sentences]
    if not within.all():
        sentences.append(
            f"Passed over for raising far more alarms than the budget: {listed(means.index[~within])}."
        )
    auc = None if pd.isna(row["roc_auc"]) else float(row["roc_auc"])
    return replace(verdict, sentences=sentences, protocol="backtest", roc_auc=auc, false_alarm_rate=rate)


def _without_faults(means: pd.DataFrame, budget: float) -> Verdict:
    pick = WITHOUT_LABELS if WITHOUT_LABELS in means.index else (means["alarm_rate"] - budget).abs().idxmin()
    why = "Which learner finds faults best shows only where the judged rows are labelled, and of both kinds."
    return Verdict("unlabelled", f"Nothing to measure with: start with {learner_title(*pick)}", [why], pick)


def _ranked(results: Results, means: pd.DataFrame, candidates: int) -> Verdict:
    aucs, faults = means["roc_auc"], count(int(means["events"].iloc[0]), "fault")
    blocks = pd.DataFrame({pair: _roc_auc_by_block(results, pair, aucs[pair]) for pair in means.index})
    leader = aucs.idxmax()
    table = compare(blocks) if len(blocks) >= FEWEST_BLOCKS else None
    unbeaten = aucs.index if table is None else table.index[table["standing"] != "beaten"]
    pick = _safest(aucs[unbeaten])
    name = learner_title(*pick)
    sentences = [] if pick == leader else [_why_not(leader, aucs[leader])]

    if table is None or aucs[leader] - margin(blocks[leader], candidates) <= 0.5:
        sentences.insert(0, f"With {faults} after the history, skill cannot be told from luck.")
        if aucs[leader] < PROMISING:
            return Verdict(
                "no-signal", "No learner is clearly better than chance here", sentences, pick, table
            )
        return Verdict("undecided", f"Too few faults to be sure: start with {name}", sentences, pick, table)
    if candidates == 1:
        return Verdict("alone", f"{name} is the only candidate", [], pick)
    if len(unbeaten) == 1:
        beat = f"Over {faults}, it beat the others by more than luck explains."
        return Verdict("winner", f"Use {name}", [beat] if len(table) > 1 else [], pick, table)
    if (table["standing"] == "undecided").any():
        sentences.append(f"It takes more than {faults} to rule out {listed(unbeaten.drop(pick))}.")
        return Verdict("undecided", f"Use {name}, though it is too early to be sure", sentences, pick, table)
    sentences.insert(0, f"Over {faults}, {listed(unbeaten)} rank rows about equally well.")
    return Verdict("tie", f"It is a tie: use {name}", sentences, pick, table)


def _safest(aucs: pd.Series) -> Pair:
    """Of learners that the data cannot tell apart, the one that is most likely to hold up on later data."""
    updated = np.array([not _is_frozen(pair) for pair in aucs.index])
    if not updated.any():
        return aucs.idxmax()
    remembering = aucs.index.get_level_values(1).str.startswith("concept-memory")
    remembering &= aucs.to_numpy() >= aucs[updated].max() - CLOSE
    return aucs[remembering if remembering.any() else updated].idxmax()


def _why_not(leader: Pair, auc: float) -> str:
    return (
        f"{learner_title(*leader)} is ahead ({auc:.2f}), but not clearly, and is less likely to hold up "
        "when the data changes."
    )


def _rates_by_block(results: Results, pair: Pair) -> np.ndarray:
    tasks = results.paired(*pair, protocol="backtest")
    return np.mean([results.backtest(task).figures.false_alarm_rate_by_block for task in tasks], axis=0)


def _false_alarm_range(results: Results, pair: Pair) -> tuple[float, float]:
    rates = _rates_by_block(results, pair)
    if len(rates) < 2:
        return 0.0, 1.0
    return max(rates.mean() - margin(rates), 0.0), min(rates.mean() + margin(rates), 1.0)


def _expected_rate(results: Results, pair: Pair, row: pd.Series, budget: float) -> float:
    """The measured rate, moved towards the budget by at most one standard error.

    The threshold steers for the budget, so a miss that rests on a few stretches is partly luck.
    """
    rates = _rates_by_block(results, pair)
    if len(rates) < FEWEST_BLOCKS:
        return float(row["false_alarm_rate" if len(rates) else "alarm_rate"])
    error = 0.0 if _is_frozen(pair) else rates.std(ddof=1) / np.sqrt(len(rates))
    return float(row["false_alarm_rate"] - np.clip(row["false_alarm_rate"] - budget, -error, error))


def _is_frozen(pair: Pair) -> bool:
    return pair[1].startswith("frozen")


def _roc_auc_by_block(results: Results, pair: Pair, whole: float) -> np.ndarray:
    """Jackknife values: their mean is the ROC-AUC, and their spread how much any one block matters."""
    tasks = results.paired(*pair, protocol="backtest")
    without = np.mean([results.backtest(task).figures.roc_auc_without_block for task in tasks], axis=0)
    return whole + (len(without) - 1) * (without.mean() - without) if len(without) else without


def _meaning(results: Results, pick: Pair, row: pd.Series, budget: float, expected: float) -> list[str]:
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
    low, high = _false_alarm_range(results, pick)
    often = _how_often(row["false_episodes"], row["false_episodes_per_day"], "false alarm")
    sentences.append(
        f"It flagged {row['false_alarm_rate']:.1%} of normal rows, at a budget of {100 * budget:g}%: "
        f"{often}. On later data, expect about {expected:.1%} ({low:.1%} to {high:.1%})."
    )
    return sentences


def _how_often(episodes: float, per_day: float, what: str) -> str:
    if pd.isna(per_day) or not episodes:
        return f"{count(round(episodes), what)} in all"
    return f"{per_day:,.{0 if per_day >= 10 else 1 if per_day >= 0.1 else 2}f} {what}s a day"
