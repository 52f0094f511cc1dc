"""One visual language: the same colour for the same thing on every page, in light and dark."""

import json
import zlib
from collections.abc import Sequence
from typing import Any

import altair as alt

from lad_core.reporting.images import printable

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
}
NORMAL, ANOMALY, MUTED = "#2B8CD1", "#D6455D", "#8591A3"


def concept_scale(names: Sequence[str]) -> alt.Scale:
    """`names` in learning order."""
    return alt.Scale(
        domain=list(names), range=[CONCEPT_COLOURS[i % len(CONCEPT_COLOURS)] for i in range(len(names))]
    )


def strategy_colour(label: str) -> str:
    """A variant such as "replay (size=500)" gets a colour of its own."""
    return STRATEGY_COLOURS.get(label) or CONCEPT_COLOURS[10 + zlib.crc32(label.encode()) % 10]


def labelled_axis(names: Sequence[str], **options: Any) -> alt.Axis:
    """An axis of positions 0, 1, ... that shows `names`, so that they keep their order and stay mere text."""
    return alt.Axis(
        labelExpr=f"{json.dumps(printable(list(names)))}[datum.value]",
        labelOverlap="parity" if len(names) > 24 else False,
        labelFontSize=10 if len(names) > 12 else 11,
        labelLimit=130,
        ticks=False,
        domain=False,
        labelPadding=4,
        **options,
    )


def label_angle(names: Sequence[str]) -> int:
    """For an x axis half a page wide."""
    if len(names) * max(map(len, names)) <= 32:
        return 0
    return -35 if len(names) <= 10 else -90
