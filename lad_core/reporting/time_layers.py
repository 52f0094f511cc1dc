"""Vega-Lite layers along one time axis. Each draws a named data set whose column `at` is the time."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from lad_core.data.series import Series
from lad_core.reporting.style import MUTED

Layer = dict[str, Any]
STRIP = 15  # pixels
EXPORT_WIDTH = 860  # on a page, a chart takes the width that it gets
# How a tick is written, by the largest unit at whose start it falls.
TICKS = {"year": "%Y", "quarter": "%b %Y", "month": "%-d %b %Y", "week": "%-d %b", "date": "%-d %b"}
TICKS |= {"hours": "%H:%M", "minutes": "%H:%M", "seconds": "%H:%M:%S", "milliseconds": "%M:%S.%L"}


@dataclass(frozen=True)
class TimeAxis:
    series: Series
    span: tuple[float, float]

    def layer(self, name: str, mark: Layer, **encoding: Any) -> Layer:
        return {"data": {"name": name}, "mark": mark, "encoding": {"x": self._x(None), **encoding}}

    def spans(self, name: str, **style: Any) -> Layer:
        return self.layer(name, {"type": "rect", **style}, x2={"field": "stop"})

    def line(self, name: str, y: Layer, **style: Any) -> Layer:
        mark = {"type": "line", "strokeWidth": 1, "strokeCap": "round", **style}
        return self.layer(name, mark, y=y, detail={"field": "stretch"})

    def label(self, name: str, text: str) -> Layer:
        """Written into the first of the spans."""
        mark = {"type": "text", "text": text, "align": "left", "dx": 5, "fontSize": 11, "color": MUTED}
        first = [{"window": [{"op": "row_number", "as": "n"}]}, {"filter": "datum.n == 1"}]
        return self.layer(name, mark | {"limit": self._room}, y={"value": 18}) | {"transform": first}

    def strip(self, name: str, title: str, below: int) -> list[Layer]:
        """Coloured bands under a panel of this height, each named where there is room."""
        middle, text = {"value": below + 2 + STRIP / 2}, {"type": "text", "fontSize": 10}
        bands = self.spans(name, opacity=0.75)
        bands["encoding"] |= {"y": {"value": below + 2}, "y2": {"value": below + 2 + STRIP}}
        bands["encoding"] |= {"fill": {"field": "colour", "scale": None}, "tooltip": {"field": "name"}}
        inside = text | {"align": "left", "dx": 3, "limit": self._room, "color": "#10161F"}
        names = self.layer(name, inside, y=middle, text={"field": "name"})
        heading = {
            "data": {"values": [{}]},
            "mark": text | {"text": title, "align": "right", "dx": -5, "color": MUTED},
            "encoding": {"x": {"value": 0}, "y": middle},
        }
        return [bands, names | {"transform": [{"filter": "datum.share > 0.05"}]}, heading]

    def axis(self, offset: int) -> Layer:
        """A layer with no marks, for the one panel that shows the axis."""
        axis: Layer = {"grid": False, "tickCount": 8, "titlePadding": 4, "offset": offset, "labelFlush": True}
        axis |= {"ticks": True, "labelPadding": 2, "titleFontSize": 11, "labelFontSize": 11}
        if self.series.clock == "dates":
            axis |= {"title": self._dates(), "format": TICKS}
        else:
            axis |= {"title": self.series.time_column or "Row", "format": ",~f"}
        return {"data": {"values": []}, "mark": "rule", "encoding": {"x": self._x(axis)}}

    def panel(self, layers: list[Layer], title: str, height: int) -> Layer:
        heading = {
            "text": title,
            "anchor": "start",
            "frame": "group",
            "fontSize": 12,
            "offset": 3,
            "limit": 600,
        }
        size = {"height": height, "width": EXPORT_WIDTH}
        return {"layer": layers, "title": heading, "resolve": {"axis": {"x": "independent"}}, **size}

    @property
    def _room(self) -> Layer:
        """The width of a span, in pixels."""
        return {"expr": f"max(1, (datum.stop - datum.at) * width / {self.span[1] - self.span[0]} - 8)"}

    def _dates(self) -> str:
        """The ticks of a short span say only the hour."""
        first, last = (pd.Timestamp(round(end * 1000), unit="us") for end in self.span)
        days = " to ".join(dict.fromkeys(f"{day.day} {day:%b %Y}" for day in (first, last)))
        return f"{days} ({self.series.zone})" if self.series.zone else days

    def _x(self, axis: Layer | None) -> Layer:
        scale = {"domain": list(self.span), "nice": False}
        if self.series.clock == "dates":
            return {"field": "at", "type": "temporal", "scale": scale | {"type": "utc"}, "axis": axis}
        return {"field": "at", "type": "quantitative", "scale": scale | {"zero": False}, "axis": axis}


def y_of(values: pd.Series, axis: bool) -> Layer:
    """The column `y`, on a scale that holds all of `values`."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    scale = {"domain": [low, high if high > low else low + 1], "nice": False, "padding": 8, "zero": False}
    ticks = {"title": None, "tickCount": 3, "minExtent": 44, "format": ",.6~g", "labelFontSize": 11}
    return {"field": "y", "type": "quantitative", "scale": scale, "axis": ticks if axis else None}


def stacked(panels: list[Layer], data: dict[str, pd.DataFrame]) -> dict[str, Any]:
    return {
        "vconcat": panels,
        "spacing": 8,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "datasets": {name: frame.to_dict("records") for name, frame in data.items()},
    }
