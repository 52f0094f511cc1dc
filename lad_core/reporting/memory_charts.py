"""What concept memory did: which expert scored which rows, and where it saw concepts change."""

import altair as alt
import numpy as np
import pandas as pd

from lad_core.reporting.images import Chart
from lad_core.reporting.style import (
    MUTED,
    STRATEGY_COLOURS,
    WHOLE_PAGE,
    concept_scale,
    labelled_axis,
    sized,
    wrapped_legend,
)
from lad_core.runs.plan import Task
from lad_core.runs.results import Results


def routing_chart(results: Results, task: Task) -> Chart:
    names = results.outline(task).names
    rows = pd.DataFrame(
        results.outcome(task).routing, columns=["concept", "stretch", "number", "rows"]
    ).sort_values(["concept", "stretch", "number"])
    by_concept = rows.groupby("concept")["rows"]
    total = by_concept.transform("sum")
    rows["end"] = by_concept.cumsum() / total
    rows["start"] = rows["end"] - rows["rows"] / total
    rows["name"] = np.array(names)[rows["concept"]]
    rows["expert"] = "Expert " + (rows["number"] + 1).astype(str)
    experts = [f"Expert {number + 1}" for number in range(rows["number"].max() + 1)]
    bars = (
        alt.Chart(rows)
        .mark_bar(strokeWidth=0.6)
        .encode(
            x=alt.X(
                "start:Q", title="The concept's test rows, in order", axis=alt.Axis(format="%", tickCount=5)
            ).scale(domain=[0, 1], clamp=True),
            x2="end:Q",
            y=alt.Y("concept:O", title="True concept", axis=labelled_axis(names)),
            color=alt.Color(
                "expert:N", scale=concept_scale(experts), legend=wrapped_legend(experts, WHOLE_PAGE)
            ),
            stroke=alt.Stroke("expert:N", scale=concept_scale(experts), legend=None),
            tooltip=[
                alt.Tooltip("name:N", title="Concept"),
                alt.Tooltip("expert:N", title="Scored by"),
                alt.Tooltip("rows:Q", title="Rows"),
            ],
        )
    )
    return sized(bars, 22 * max(len(names), 5))


def boundary_chart(results: Results, task: Task) -> Chart:
    ends = np.cumsum([length for _, length in results.outline(task).visits])
    found = results.outcome(task).boundaries
    rows = pd.DataFrame(
        {"row": [*ends[:-1], *found], "kind": ["True"] * (len(ends) - 1) + ["Found"] * len(found)}
    )
    colours = alt.Scale(domain=["True", "Found"], range=[MUTED, STRATEGY_COLOURS["concept-memory"]])
    return (
        alt.Chart(rows, height=140)
        .mark_tick(thickness=3, size=26, opacity=1)
        .encode(
            x=alt.X(
                "row:Q", title="Training rows", scale=alt.Scale(domain=[0, int(ends[-1])], nice=False)
            ).axis(tickCount=8),
            y=alt.Y("kind:N", title=None, scale=alt.Scale(domain=["True", "Found"])),
            color=alt.Color("kind:N", scale=colours, legend=None),
            tooltip=[alt.Tooltip("row:Q", title="Row", format=",")],
        )
    )
