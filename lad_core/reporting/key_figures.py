"""A backtest's few figures that an operator asks for, in words."""

from typing import NamedTuple

import pandas as pd

from lad_core.data.lengths import length_in_words
from lad_core.names import GLOSSARY
from lad_core.phrases import count
from lad_core.protocols.figures import Figures
from lad_core.runs.plan import Task
from lad_core.runs.results import Results

_COUNTS = ("rows", "episodes", "false_alarms", "false_episodes", "events", "events_caught")


class KeyFigure(NamedTuple):
    title: str
    value: str
    note: str
    meaning: str


def mean_figures(means: pd.Series) -> Figures:
    """From a row of `Results.backtest_means`, with whole counts."""
    known = means.reindex(list(Figures.model_fields)).dropna().to_dict()
    return Figures(**known | {name: round(known[name]) for name in _COUNTS if name in known})


def key_figures(results: Results, task: Task) -> list[KeyFigure]:
    """Those of the task's learner, over all its seeds as in the verdict."""

    def figure(title: str, value: str, note: str) -> KeyFigure:
        return KeyFigure(title, value, note, GLOSSARY[title])

    figures = mean_figures(results.backtest_means().loc[task.detector, task.strategy])
    experiment = results.run.experiment
    allowed = f" · budget {100 * experiment.false_alarm_rate:g}%" if experiment.use == "experiment" else ""
    found = []
    if figures.events:
        caught, chance = figures.events_caught, figures.events_by_chance
        at_random = f"random alarms: {chance:,.1f}"
        found.append(figure("Faults caught", f"{caught:,} of {figures.events:,}", at_random))
        found.append(figure("Delay", delay_in_words(figures), "typical, to the first alarm"))
    if figures.false_alarm_rate is None:
        often = _how_often(figures.episodes, figures.episodes_per_day)
        found.append(figure("Alarms", often, f"{count(figures.episodes, 'episode')} in all"))
        found.append(figure("Rows flagged", f"{figures.alarm_rate:.1%}", f"of {figures.rows:,}{allowed}"))
    else:
        often = _how_often(figures.false_episodes or 0, figures.false_episodes_per_day)
        found.append(figure("False alarms", often, f"{figures.false_alarm_rate:.1%} of rows{allowed}"))
    if figures.roc_auc is not None:
        found.append(figure("ROC-AUC", f"{figures.roc_auc:.2f}", "1 is perfect, 0.5 is chance"))
    return found


def delay_in_words(figures: Figures) -> str:
    if not figures.median_delay:
        return "–" if figures.median_delay is None else "at once"
    if figures.median_delay_seconds:
        return length_in_words(figures.median_delay_seconds)
    return count(max(round(figures.median_delay), 1), "row")


def _how_often(episodes: int, per_day: float | None) -> str:
    if not per_day:
        return f"{episodes:,}"
    return f"{per_day:,.{0 if per_day >= 10 else 1 if per_day >= 0.1 else 2}f} a day"
