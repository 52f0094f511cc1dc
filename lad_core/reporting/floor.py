"""The placebo, drawn as the floor of a chart of lifelong ROC-AUC."""

from typing import Any, Literal

import altair as alt
import pandas as pd

from lad_core.names import GLOSSARY
from lad_core.reporting.images import Chart
from lad_core.reporting.style import MUTED
from lad_core.runs.results import Results

IN_BARS = " The pale part of a bar is its placebo."
TOOLTIP = [alt.Tooltip("placebo:Q", title="Placebo", format=".3f")]


def placebo_note(results: Results, metric: str = "roc_auc", where: str = "") -> str:
    """To follow a chart's caption; empty where the chart has no floor. `where` says how it is drawn."""
    has_floor = metric == "roc_auc" and any(results.outcome(task).placebo for task in results.tasks)
    return f"{where} {GLOSSARY['Placebo']}" if has_floor else ""


def best_placebo(tasks: pd.DataFrame) -> float:
    """That of the best learner among these rows of `Results.lifelong`; NaN where there is none."""
    means = tasks.groupby(["detector", "strategy"])[["lifelong", "placebo_roc_auc"]].mean().dropna()
    return means["placebo_roc_auc"][means["lifelong"].idxmax()] if len(means) else float("nan")


def with_floor(chart: Chart, tasks: pd.DataFrame, axis: Literal["x", "y"] = "y") -> Chart:
    """The chart with a line at the best learner's placebo, if it has one."""
    if pd.isna(placebo := best_placebo(tasks)):
        return chart
    floor = alt.Chart(pd.DataFrame({"placebo": [placebo]})).encode(**{axis: "placebo:Q"}, tooltip=TOOLTIP)
    place: dict[str, Any] = {"dy": -9} if axis == "y" else {"y": -8, "align": "left"}
    label = floor.mark_text(text="Placebo of the best", color=MUTED, **place)
    return chart + floor.mark_rule(color=MUTED, strokeDash=[5, 4], strokeWidth=2) + label
