"""What the charts of the two live pages are made of.

Data sets have fixed names and axes cover the whole view, so that playing only swaps the data.
"""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

MOST_NAMED_BANDS = 16
EXPORT_WIDTH = 960  # on a page, charts take the width they get


def layer(name: str) -> alt.Chart:
    return alt.Chart(alt.NamedData(name))


def stacked(panels: list[Any], data: dict[str, pd.DataFrame], spacing: int) -> alt.VConcatChart:
    panels = [panel.properties(width=EXPORT_WIDTH) for panel in panels]
    chart = alt.vconcat(
        *panels, spacing=spacing, autosize=alt.AutoSizeParams(type="fit-x", contains="padding")
    )
    chart.datasets = {
        name: frame.astype(object).where(frame.notna(), None).to_dict("records")
        for name, frame in data.items()
    }
    return chart


def y_axis(field: str, title: str, values: np.ndarray, squeeze: bool = False) -> alt.Y:
    """With `squeeze`, a few huge values do not flatten all the others."""
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    kind: Any = "linear"
    if squeeze and len(known) and low >= 0 and high > 10 * np.median(known):
        kind = "log" if low > 0.1 else "sqrt"
    domain = [low, high if high > low else low + 1]
    scale = alt.Scale(domain=domain, type=kind, nice=False, padding=7, zero=False)
    axis = alt.Axis(
        title=title,
        tickCount=4,
        minExtent=30,
        titleLimit=125,
        titleFontSize=12,
        titlePadding=6,
        format=",.6~g",
    )
    return alt.Y(f"{field}:Q", scale=scale, axis=axis)
