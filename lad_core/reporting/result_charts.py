"""Charts of a run's summary figures."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from lad_core.metrics import CELL_METRICS, first_steps
from lad_core.names import detector_title, strategy_title
from lad_core.protocols.spec import Protocol
from lad_core.reporting.floor import TOOLTIP, best_placebo, with_floor
from lad_core.reporting.images import Chart
from lad_core.reporting.style import (
    ANOMALY,
    MUTED,
    NORMAL,
    concept_scale,
    label_angle,
    labelled_axis,
    strategy_colour,
)
from lad_core.runs.plan import Task
from lad_core.runs.results import Results

SUMMARIES = {"lifelong": "Lifelong", "bwt": "BWT", "fwt": "FWT", "forgetting": "Forgetting"}
QUALITY = {"lifelong": "Lifelong ROC-AUC", "backtest": "Backtest ROC-AUC"}


def quality(results: Results, protocol: Protocol) -> pd.DataFrame:
    """The tasks that have a ROC-AUC, with it as `value` and with their costs."""
    if protocol == "lifelong":
        return results.lifelong().assign(value=lambda rows: rows["lifelong"])
    return results.backtest_figures().rename(columns={"roc_auc": "value"}).dropna(subset="value")


def summary_title(summary: str, metric: str) -> str:
    return f"{SUMMARIES[summary]}{'' if summary == 'lifelong' else ' in'} {CELL_METRICS[metric]}"


def _titled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(
        detector=rows["detector"].map(detector_title), strategy=rows["strategy"].map(strategy_title)
    )


def _by_strategy(strategies: Sequence[str], legend: bool = True) -> alt.Color:
    scale = alt.Scale(
        domain=list(map(strategy_title, strategies)), range=list(map(strategy_colour, strategies))
    )
    shown = alt.Legend(
        title=None,
        orient="top",
        columns=4,
        labelLimit=260,
        symbolOpacity=1,
        symbolType="circle",
        symbolStrokeWidth=0,
    )
    return alt.Color("strategy:N", scale=scale, legend=shown if legend else None)


def _tooltips(title: str) -> list[alt.Tooltip]:
    value = alt.Tooltip("value:Q", title=title, format=".3f")
    return [alt.Tooltip("detector:N", title="Detector"), alt.Tooltip("strategy:N", title="Strategy"), value]


def summary_bars(results: Results, summary: str = "lifelong", metric: str = "roc_auc") -> Chart:
    """The mean over seeds, with a line from the lowest seed to the highest."""
    title = summary_title(summary, metric)
    grouped = _titled(results.lifelong(metric)).groupby(["detector", "strategy"], sort=False)
    rows = grouped[summary].agg(value="mean", low="min", high="max").dropna()
    rows = rows.join(grouped["placebo_roc_auc"].mean().rename("placebo")).reset_index()
    base = alt.Chart(rows).encode(
        x=alt.X("detector:N", sort=None, title=None, axis=alt.Axis(labelAngle=0, labelLimit=140)),
        xOffset=alt.XOffset("strategy:N", sort=list(map(strategy_title, results.strategies))),
        tooltip=_tooltips(title),
    )
    scale = alt.Scale(domain=[0, 1]) if summary in ("lifelong", "fwt") else alt.Scale()
    bars = base.mark_bar(cornerRadiusEnd=2).encode(
        y=alt.Y("value:Q", title=title, scale=scale), color=_by_strategy(results.strategies)
    )
    spread = base.mark_rule(color="#566273", strokeWidth=2).encode(y="low:Q", y2="high:Q")
    if summary == "lifelong" and rows["placebo"].notna().any():
        # A veil over the part of each bar that takes no skill.
        veil = base.mark_bar(color="white", opacity=0.55).encode(y="placebo:Q", tooltip=TOOLTIP)
        return (bars + veil + spread).properties(height=300)
    return (bars + spread).properties(height=300)


def gap_chart(results: Results, metric: str = "roc_auc") -> Chart:
    """Every strategy on the line from Naive to MSTE."""
    title = f"Lifelong {CELL_METRICS[metric]}"
    means = results.lifelong(metric).groupby(["detector", "strategy"], sort=False)["lifelong"].mean()
    rows = means.reset_index(name="value")
    y = alt.Y(
        "detector:N",
        sort=list(map(detector_title, results.detectors)),
        title=None,
        axis=alt.Axis(labelLimit=200),
    )
    ends = alt.Chart(_titled(rows[rows["strategy"].isin(["naive", "mste"])]))
    gap = ends.mark_rule(color=MUTED, strokeWidth=6, opacity=0.3).encode(
        x="min(value):Q", x2="max(value):Q", y=y
    )
    # MSTE is drawn larger, so that it still shows when a strategy lands right on it.
    rows = _titled(
        rows.assign(area=np.where(rows["strategy"] == "mste", 420, 170)).sort_values("area", ascending=False)
    )
    dots = (
        alt.Chart(rows)
        .mark_circle(opacity=1)
        .encode(
            x=alt.X("value:Q", title=title, scale=alt.Scale(zero=False, padding=16, nice=False)).axis(
                tickCount=8
            ),
            y=y,
            size=alt.Size("area:Q", scale=None),
            color=_by_strategy(results.strategies),
            tooltip=_tooltips(title),
        )
    )
    return with_floor(gap + dots, results.lifelong(metric), "x").properties(
        height=130 + 40 * len(results.detectors)
    )


def cost_chart(results: Results, cost: str = "time", protocol: Protocol = "lifelong") -> Chart:
    """Quality against "time" or "memory"."""
    tasks = quality(results, protocol)
    rows = _titled(tasks).groupby(["detector", "strategy"], sort=False).mean().reset_index()
    amount = rows["fit_seconds"] + rows["score_seconds"] if cost == "time" else rows["memory_bytes"] / 1e6
    title = "Seconds to learn and score" if cost == "time" else "Memory (MB)"
    rows = rows[["detector", "strategy", "value"]].assign(cost=amount.clip(lower=1e-3))
    colour = _by_strategy(list(tasks["strategy"].unique())).legend(
        title=None, orient="right", labelLimit=150, symbolOpacity=1
    )
    chart = (
        alt.Chart(rows, height=max(250, 60 + 17 * int(rows[["detector", "strategy"]].nunique().sum())))
        .mark_point(filled=True, size=130, opacity=0.9)
        .encode(
            x=alt.X("cost:Q", title=title, scale=alt.Scale(type="log", nice=False, padding=14)).axis(
                grid=False
            ),
            y=alt.Y("value:Q", title=QUALITY[protocol], scale=alt.Scale(zero=False, padding=10, nice=False)),
            color=colour,
            shape=alt.Shape(
                "detector:N",
                sort=None,
                legend=alt.Legend(title=None, orient="right", symbolFillColor=MUTED, symbolStrokeWidth=0),
            ),
            tooltip=[
                *_tooltips(QUALITY[protocol]),
                alt.Tooltip("cost:Q", title=title, format=".3g"),
            ],
        )
    )
    return with_floor(chart, tasks) if protocol == "lifelong" else chart


def _step_axis(results: Results, task: Task) -> alt.X:
    scenario = results.outline(task)
    names = [scenario.names[concept] for concept in scenario.sequence]
    return alt.X("step:O", title="After learning", axis=labelled_axis(names, labelAngle=label_angle(names)))


def _seen(results: Results, task: Task, metric: str) -> pd.DataFrame:
    matrix, scenario = results.matrix(task, metric), results.outline(task)
    first = first_steps(scenario.sequence, matrix.shape[1])
    step, concept = np.nonzero(np.arange(len(matrix))[:, None] >= first)
    return pd.DataFrame(
        {"step": step, "concept": np.array(scenario.names)[concept], "value": matrix[step, concept]}
    )


def concept_curves(results: Results, task: Task, metric: str = "roc_auc") -> Chart:
    """Each concept from the moment it is learned."""
    names, title = results.outline(task).names, CELL_METRICS[metric]
    legend = alt.Legend(title=None, labelLimit=110) if len(names) <= 12 else None
    return (
        alt.Chart(_seen(results, task, metric), height=380)
        .mark_line(point=len(results.matrix(task)) <= 40, strokeWidth=2)
        .encode(
            x=_step_axis(results, task),
            y=alt.Y("value:Q", title=title, scale=alt.Scale(domain=[0, 1])),
            color=alt.Color("concept:N", scale=concept_scale(names), legend=legend),
            tooltip=[
                alt.Tooltip("concept:N", title="Concept"),
                alt.Tooltip("value:Q", title=title, format=".3f"),
            ],
        )
    )


def strategy_curves(results: Results, detector: str, metric: str = "roc_auc") -> Chart:
    """The mean over all concepts learned so far, step by step."""
    tasks = results.select(detector)
    rows = pd.concat(
        _seen(results, task, metric).assign(detector=detector, strategy=task.strategy) for task in tasks
    )
    rows = _titled(rows.groupby(["detector", "strategy", "step"])["value"].mean().reset_index())
    title = f"{CELL_METRICS[metric]} on all learned so far"
    steps = alt.Axis(tickMinStep=1, format="d", grid=False)
    lines = alt.Chart(rows.assign(step=rows["step"] + 1), height=360).encode(
        x=alt.X("step:Q", title="Concepts learned", axis=steps, scale=alt.Scale(zero=False, nice=False)),
        y=alt.Y("value:Q", title=title, scale=alt.Scale(zero=False, padding=10, nice=False)),
        color=_by_strategy(list(dict.fromkeys(task.strategy for task in tasks))),
        tooltip=_tooltips(title),
    )
    # MSTE is a band behind the others, so that a line that reaches it still shows.
    yardstick = lines.transform_filter("datum.strategy == 'MSTE'").mark_line(strokeWidth=10, opacity=0.4)
    others = lines.transform_filter("datum.strategy != 'MSTE'")
    chart = yardstick + others.mark_line(strokeWidth=2.5, point=len(rows) <= 100)
    figures = results.lifelong(metric)
    return with_floor(chart, figures[figures["detector"] == detector])


def runs_chart(
    runs: Sequence[Results], labels: Sequence[str], title: str, detector: str, protocol: Protocol
) -> Chart:
    """One detector's strategies across several runs, such as those of a sweep."""
    rows = pd.concat(quality(results, protocol).assign(place=place) for place, results in enumerate(runs))
    rows = rows[rows["detector"] == detector]
    strategies = list(rows["strategy"].unique())
    grouped = _titled(rows).groupby(["detector", "strategy", "place"])["value"]
    x = alt.X("place:O", title=title, axis=labelled_axis(labels, labelAngle=label_angle(labels)))
    base = alt.Chart(grouped.agg(value="mean", low="min", high="max").reset_index()).encode(
        x=x,
        color=_by_strategy(strategies),
        tooltip=_tooltips(QUALITY[protocol]),
    )
    line = base.mark_line(point=True).encode(
        y=alt.Y("value:Q", title=QUALITY[protocol], scale=alt.Scale(zero=False)).axis(format=".3~f")
    )
    chart = base.mark_rule(strokeWidth=5, opacity=0.3).encode(y="low:Q", y2="high:Q") + line
    if protocol == "lifelong" and rows["placebo_roc_auc"].notna().any():
        floors = rows.groupby("place").apply(best_placebo).dropna().reset_index(name="placebo")
        ticks = alt.Chart(floors).mark_tick(color=MUTED, size=44, thickness=2)
        chart += ticks.encode(x=x, y="placebo:Q", tooltip=TOOLTIP)
    return chart.properties(height=320)


def scored_chart(scored: pd.DataFrame) -> Chart:
    """New rows' scores. Each stretch of a long file is drawn by its highest, so that no alarm is hidden."""
    stretch = np.arange(len(scored)) * 2000 // len(scored)
    peaks = scored.sort_values(["flag", "score"]).groupby(pd.Series(stretch)).tail(1)
    rows = peaks[["row", "score", "concept"]].assign(kind=np.where(peaks["flag"], "Flagged", "Normal"))
    colours = alt.Scale(domain=["Normal", "Flagged"], range=[NORMAL, ANOMALY])
    return (
        alt.Chart(rows, height=280)
        .mark_circle(size=22)
        .encode(
            x=alt.X(
                "row:Q", title="Row", scale=alt.Scale(nice=False), axis=alt.Axis(grid=False, tickCount=8)
            ),
            y=alt.Y("score:Q", title="Anomaly score", scale=alt.Scale(type="symlog", zero=False)).axis(
                tickCount=4
            ),
            color=alt.Color("kind:N", scale=colours, legend=alt.Legend(title=None, orient="top")),
            tooltip=["row:Q", alt.Tooltip("score:Q", format=".3f"), "concept:N"],
        )
    )
