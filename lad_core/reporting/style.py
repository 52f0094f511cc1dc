"""One visual language: the same colour for the same thing on every page, in light and dark."""

import json
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import altair as alt

from lad_core.reporting.images import Chart, printable
from lad_core.reporting.labels import short_names

# Okabe and Ito's colour-blind-safe set first, then further hues for long scenarios.
CONCEPT_COLOURS = [
    *(
        "#2B8CD1",
        "#E69F00",
        "#009E73",
        "#CC79A7",
        "#56B4E9",
        "#D55E00",
        "#8E7CE0",
        "#A5A532",
        "#8C6D5A",
        "#44AA99",
    ),
    *(
        "#5C6BC0",
        "#F2B880",
        "#7BC67B",
        "#B0508C",
        "#9BB8D3",
        "#B8860B",
        "#C9A0DC",
        "#5F8B4C",
        "#E58C8A",
        "#7A8794",
    ),
]
STRATEGY_COLOURS = {
    "naive": "#E0662B",
    "mste": "#8591A3",
    "concept-memory": "#0FA183",
    "replay": "#2B8CD1",
    "cumulative": "#E6A817",
    "generative-replay": "#56B4E9",
    "ewc": "#CC79A7",
    "lwf": "#8E7CE0",
    "agem": "#A5A532",
    "der++": "#8C6D5A",
    "frozen": "#5C6BC0",
}
SPARE_COLOURS = ["#B0508C", "#7BC67B", "#F2B880", "#C9A0DC", "#5F8B4C", "#E58C8A", "#B8860B"]
NORMAL, ANOMALY, MUTED = "#2B8CD1", "#D6455D", "#8591A3"
HALF_PAGE, WHOLE_PAGE = 390, 560  # the pixels that a legend has, beside an axis of numbers


def concept_scale(names: Sequence[str]) -> alt.Scale:
    """`names` in learning order."""
    return alt.Scale(
        domain=list(names), range=[CONCEPT_COLOURS[i % len(CONCEPT_COLOURS)] for i in range(len(names))]
    )


def strategy_colours(labels: Iterable[str]) -> dict[str, str]:
    """The first variant of a strategy, such as "replay (size=500)", has its colour; others get spare ones."""
    free, spare = dict(STRATEGY_COLOURS), cycle(SPARE_COLOURS)
    return {label: free.pop(label.partition(" ")[0], "") or next(spare) for label in dict.fromkeys(labels)}


def sized(chart: Chart, height: int) -> Chart:
    """`height` is the plot's own: labels and legends are added to it, and cannot squeeze it."""
    return chart.properties(height=height, autosize={"type": "fit-x", "contains": "padding"})


def shortened(names: Sequence[str]) -> dict[str, Any]:
    """The options with which an axis or a legend of `names` shows their short forms."""
    full, short = (json.dumps(printable(list(each))) for each in (names, short_names(names)))
    return {"labelExpr": f"{short}[indexof({full}, datum.value)]", "labelLimit": 0}


def label_widths(names: Sequence[str]) -> list[int]:
    """Roughly, in pixels."""
    return [6 * len(name) for name in short_names(names)]


def wrapped_legend(names: Sequence[str], room: int = HALF_PAGE, **options: Any) -> alt.Legend:
    """In as many rows as it takes: Vega does not wrap a legend, but cuts it off."""
    widths = [26 + width for width in label_widths(names)]
    fitting = (
        columns
        for columns in range(len(names), 1, -1)
        if sum(max(widths[start::columns]) for start in range(columns)) <= room
    )
    layout: dict[str, Any] = {"orient": "top", "direction": "horizontal", "columns": next(fitting, 1)}
    layout |= {"symbolLimit": 0, "symbolOpacity": 1, "symbolStrokeWidth": 0, "symbolSize": 100}
    return alt.Legend(title=None, **layout | shortened(names) | options)


def labelled_axis(names: Sequence[str], **options: Any) -> alt.Axis:
    """An axis of positions 0, 1, ... that shows `names`, so that they keep their order and stay mere text."""
    return alt.Axis(
        labelExpr=f"{json.dumps(printable(short_names(names)))}[datum.value]",
        labelOverlap="parity" if len(names) > 24 else False,
        labelFontSize=10 if len(names) > 12 else 11,
        labelLimit=0,
        labelFlush=False,
        ticks=False,
        domain=False,
        labelPadding=4,
        **options,
    )


def label_angle(names: Sequence[str]) -> int:
    """For an x axis half a page wide."""
    if len(names) * max(map(len, short_names(names))) <= 32:
        return 0
    return -35 if len(names) <= 10 else -90
