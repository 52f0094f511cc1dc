"""Charts of a scenario's concepts."""

import altair as alt
import numpy as np
import pandas as pd

from lad_core.data.series import Series
from lad_core.reporting.images import Chart
from lad_core.reporting.labels import short_names
from lad_core.reporting.style import ANOMALY, MUTED, NORMAL, STRATEGY_COLOURS, concept_scale, shortened
from lad_core.reporting.time_layers import TICKS
from lad_core.scenarios.insight import PARTS, Insight, parts_of
from lad_core.scenarios.scenario import Scenario

HOW_TO_READ_MAP = (
    "Similar rows lie close together. Dots are normal rows and crosses are anomalies, in their concept's "
    "colour; a dashed line leads from each concept to the centre of its anomalies."
)
TIME_BUCKETS = 240


def _by_part() -> alt.Color:
    colours = alt.Scale(domain=PARTS, range=[MUTED, NORMAL, ANOMALY])
    return alt.Color("part:N", scale=colours, legend=alt.Legend(title=None, orient="top"))


def _by_concept(names: list[str]) -> alt.Y:
    axis = alt.Axis(labelOverlap=False, **shortened(names))
    return alt.Y("concept:N", title=None, scale=alt.Scale(domain=names), axis=axis)


def concept_map(insight: Insight) -> Chart:
    points, centres = insight.projection()
    names = insight.scenario.names
    legend = alt.Legend(
        title=None,
        symbolOpacity=1,
        symbolSize=90,
        symbolType="circle",
        columns=1 + (len(names) > 12),
        symbolLimit=24,
        **shortened(names),
    )
    colour = alt.Color("concept:N", scale=concept_scale(names), legend=legend)
    tight = alt.Scale(zero=False, nice=False, padding=12)
    x, y = alt.X("x:Q", axis=None, scale=tight), alt.Y("y:Q", axis=None, scale=tight)
    tooltip = [alt.Tooltip("concept:N", title="Concept"), alt.Tooltip("kind:N", title="Row")]
    rows = alt.Chart(points).encode(x=x, y=y, color=colour, tooltip=tooltip)
    normal = rows.transform_filter("datum.kind == 'Normal'").mark_circle(size=18, opacity=0.45)
    cross = "M-1,-1L1,1M-1,1L1,-1"
    anomalies = rows.transform_filter("datum.kind == 'Anomaly'").mark_point(
        shape=cross, size=34, strokeWidth=1.3
    )
    middle = alt.Chart(centres).encode(x=x, y=y, color=colour, tooltip=tooltip[:1])
    pairing = middle.mark_rule(strokeDash=[5, 3], strokeWidth=2).encode(x2="x2:Q", y2="y2:Q")
    marks = middle.mark_circle(size=190, opacity=1, stroke="white", strokeWidth=2)
    return alt.layer(normal, anomalies, pairing, marks).properties(height=440).interactive()


def size_chart(insight: Insight) -> Chart:
    names, rows = insight.scenario.names, insight.sizes()
    return (
        alt.Chart(rows.assign(place=rows["part"].map(PARTS.index)), height=110 + 22 * max(len(names), 6))
        .mark_bar()
        .encode(
            x=alt.X("rows:Q", title="Rows"),
            y=_by_concept(names),
            color=_by_part(),
            order="place:Q",
            tooltip=[alt.Tooltip("part:N", title="Part"), alt.Tooltip("rows:Q", title="Rows", format=",")],
        )
    )


def sequence_chart(scenario: Scenario) -> Chart:
    """A bar for each step, as long as the rows that it brings."""
    names, sizes = scenario.names, np.array([len(visit) for visit in scenario.visits])
    steps = pd.DataFrame({"concept": np.array(names)[scenario.sequence], "rows": sizes})
    steps = steps.assign(step=steps.index + 1, start=sizes.cumsum() - sizes, stop=sizes.cumsum())
    return (
        alt.Chart(steps, height=110 + 22 * max(len(names), 6))
        .mark_bar()
        .encode(
            x=alt.X("start:Q", title="Rows learned", scale=alt.Scale(nice=False), axis=alt.Axis(tickCount=6)),
            x2="stop:Q",
            y=_by_concept(names),
            color=alt.Color("concept:N", scale=concept_scale(names), legend=None),
            tooltip=[
                alt.Tooltip("step:Q", title="Step"),
                alt.Tooltip("concept:N", title="Concept"),
                alt.Tooltip("rows:Q", title="Rows", format=","),
            ],
        )
    )


def time_chart(in_time: pd.DataFrame, names: list[str], series: Series) -> Chart:
    """From `concepts_in_time`: a line for each concept, marked wherever it has rows."""
    dates = series.clock == "dates"
    at = in_time["time"] * (1000 if dates else 1)
    width = (at.max() - at.min()) / TIME_BUCKETS or 1
    marks = {
        "at": at.min() + (at - at.min()) // width * width,
        "concept": np.array(names)[in_time["concept"]],
        "part": parts_of(in_time),
    }
    rows = pd.DataFrame(marks).value_counts().reset_index(name="rows")
    rows = rows.assign(stop=rows["at"] + width, lane=np.where(rows["part"] == PARTS[-1], 0, 1))
    title = f"{series.time_column} ({series.zone})" if series.zone else series.time_column
    scale = alt.Scale(type="utc") if dates else alt.Scale(zero=False, nice=False)
    axis = alt.Axis(grid=False, tickCount=6, format=TICKS if dates else ",~f")
    return (
        alt.Chart(rows, height=130 + min(44 * len(names), 600))
        .mark_bar(binSpacing=0)
        .encode(
            x=alt.X("at", type="temporal" if dates else "quantitative", title=title, scale=scale, axis=axis),
            x2="stop",
            y=_by_concept(names),
            yOffset=alt.YOffset("lane:O"),
            color=_by_part(),
            tooltip=[alt.Tooltip("part:N", title="Part"), alt.Tooltip("rows:Q", title="Rows", format=",")],
        )
    )


def contrast_chart(contrast: pd.DataFrame, here: str, there: str) -> Chart:
    """From `Insight.contrast`."""
    means = [
        f"  ({_short(a)} vs {_short(b)})" for a, b in zip(contrast["here"], contrast["there"], strict=True)
    ]
    rows = contrast.assign(name=np.char.add(short_names(list(contrast["feature"])), means))
    # One feature that never varies within a concept would dwarf the others on a linear scale.
    scale, ticks = alt.Scale(type="symlog"), alt.Axis(values=[-100, -30, -10, -3, -1, 0, 1, 3, 10, 30, 100])
    return (
        alt.Chart(rows, height=70 + 26 * len(rows))
        .mark_bar(cornerRadiusEnd=2)
        .encode(
            x=alt.X(
                "difference:Q", title="← lower · higher → (standard deviations)", scale=scale, axis=ticks
            ),
            y=alt.Y("name:N", title=None, sort=None, axis=alt.Axis(labelLimit=340)),
            color=alt.condition(
                "datum.difference > 0", alt.value(NORMAL), alt.value(STRATEGY_COLOURS["naive"])
            ),
            tooltip=[
                alt.Tooltip("feature:N", title="Feature"),
                alt.Tooltip("here:Q", title=f"Mean in {here}", format=",.4g"),
                alt.Tooltip("there:Q", title=f"Mean in {there}", format=",.4g"),
            ],
        )
    )


def _short(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:z.3g}"
