"""Fig. 1 of Faber et al.: two backtests of the same recurring concepts, and what to say of them."""

from dataclasses import replace

import pandas as pd

from lad_core.phrases import count
from lad_core.protocols.figures import Figures, Judgements, backtest_figures
from lad_core.reporting.track import Track
from lad_core.runs.results import Results
from lad_core.scenarios.layout import first_round
from lad_core.scenarios.scenario import Scenario
from lad_core.spec import Spec, scenario_as_series

CONTENDERS = {
    "naive": "Conventional updating: one model, which forgets",
    "concept-memory": "Concept memory: a model for each situation",
}
BUDGET = 0.01


def story_spec(dataset: str) -> Spec:
    """Generated data, with its true regimes as concepts."""
    by_regime = {"phi": {"name": "column", "column": "regime"}, "lambda": "same"}
    return Spec.from_dict({"data": {"dataset": dataset}, "scenario": by_regime})


def contest_spec(story: Spec, scenario: Scenario, detector: str) -> Spec:
    """`scenario` is the story's."""
    values = scenario_as_series(story) | {"backtest": first_round(scenario)}
    learners = {"detectors": [detector], "strategies": list(CONTENDERS), "false_alarm_rate": BUDGET}
    return Spec.from_dict(values | {"experiment": values["experiment"] | learners})


def contest_track(results: Results) -> Track:
    track = Track.of(results, results.backtests, "")
    return replace(
        track, lanes=[replace(lane, name=CONTENDERS[lane.task.strategy]) for lane in track.lanes if lane.task]
    )


def telling_signal(track: Track) -> str | None:
    """The first number column in which the concepts differ nearly as much as in any."""
    numbers = track.series.values[[name for name in track.series.values if name in track.signals]]
    means = numbers.astype(float).groupby(track.series.roles["regime"]).transform("mean")
    between = (means.var() / numbers.var()).fillna(0)
    return next(iter(between.index[between >= 0.95 * between.max()]), None)


def about_newcomers(track: Track) -> str:
    regimes = track.series.roles["regime"]
    late = regimes.nunique() - regimes[: track.history].nunique()
    return f"The figures include the first visit of {count(late, 'situation')}, new to both." if late else ""


def figures_until(track: Track, row: float) -> list[Figures]:
    """Each contender's, over the rows judged up to this one."""
    parts = [lane.judged[lane.judged["time"] <= row] for lane in track.lanes]
    return [backtest_figures(_judgements(part)) for part in parts]


def _judgements(judged: pd.DataFrame) -> Judgements:
    scores, anomaly = (judged[name].to_numpy(float) for name in ("score", "anomaly"))
    flags, after_gap = (judged[name].to_numpy(bool) for name in ("flag", "after_gap"))
    return Judgements(scores, flags, anomaly, after_gap, seconds=None)


def headline(usual: Figures, memory: Figures) -> str:
    """Markdown, as is `about_faults`."""
    if not usual.rows:
        return "First, both learn each situation once. Watch what happens when one comes back."
    return (
        "As situations came back, conventional updating flagged "
        f"**:orange[{count(usual.false_alarms or 0, 'normal reading')}]**; "
        f"concept memory flagged **:green[{memory.false_alarms or 0:,}]**."
    )


def about_faults(usual: Figures, memory: Figures) -> str:
    if not usual.rows:
        return (
            "Conventional updating keeps only what it saw last, so a situation that returns looks as odd "
            "as a fault. Concept memory keeps a model for each situation, and picks the one that fits the "
            "latest readings."
        )
    caught = f"{usual.events_caught or 0} of {count(usual.events or 0, 'fault')}"
    return (
        "**An alarm that rings often catches faults by luck.** "
        f"Conventional updating flags {usual.alarm_rate:.1%} of all readings and “catches” {caught}; "
        f"as many alarms at random would catch {usual.events_by_chance or 0:.1f}. "
        f"Concept memory flags {memory.alarm_rate:.1%} and catches {memory.events_caught or 0}, "
        f"where luck would catch {memory.events_by_chance or 0:.1f}."
    )


def scoreboard(figures: Figures) -> list[tuple[str, str, str]]:
    """Titles, values and notes."""
    caught = f"{figures.events_caught or 0:,} of {figures.events or 0:,}"
    return [
        ("Normal readings flagged", f"{figures.false_alarms or 0:,}", f"{figures.false_alarm_rate or 0:.1%}"),
        ("Faults caught", caught, f"random alarms: {figures.events_by_chance or 0:,.1f}"),
    ]
