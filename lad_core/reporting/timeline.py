"""The Timeline: a signal, and below it a lane for each learner with its score and its alarms.

It is written in Vega-Lite itself: Altair takes a second to put its fifty layers together.
Data sets have fixed names and axes have fixed ends, so that playing only swaps the data.
"""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from lad_core.reporting.style import ANOMALY, CONCEPT_COLOURS, MUTED, NORMAL
from lad_core.reporting.time_layers import STRIP, Layer, TimeAxis, stacked, y_of
from lad_core.reporting.timeline_data import Data, lane_data, signal_data
from lad_core.reporting.track import ALARM, FALSE_ALARM, ON_FAULT, Span, Track

FAULT, THRESHOLD, UPDATE = "Labelled fault", "Alarm threshold", "Update"
AMBER, GREEN, VIOLET = CONCEPT_COLOURS[1], CONCEPT_COLOURS[2], CONCEPT_COLOURS[6]
KEY = {  # colour, shape
    FAULT: (VIOLET, "square"),
    ON_FAULT: (ANOMALY, "circle"),
    FALSE_ALARM: (AMBER, "circle"),
    ALARM: (ANOMALY, "circle"),
    THRESHOLD: (ANOMALY, "M-1.6,-.15h1.2v.3h-1.2ZM.2,-.15h1.2v.3h-1.2Z"),
    UPDATE: (GREEN, "triangle-up"),
}
SIGNAL_HEIGHT, LANE_HEIGHT = 104, 80
MOST_SHADED = 60  # more faults than this would tint the whole chart
PICK, ZOOM = "alarm", "zoom"  # the names of the selections


def timeline_chart(
    track: Track, column: str | None, span: Span | None = None, chosen: int | None = None
) -> dict[str, Any]:
    """`chosen` is the position of a row to mark."""
    span = span or track.opening
    data = signal_data(track, column, span)
    marked = pd.DataFrame({"at": track.at[[] if chosen is None else [chosen - track.rows.start]]})
    data["chosen"] = marked[marked["at"].between(*span)]
    for number, lane in enumerate(track.lanes):
        found = lane_data(track, lane, span)
        found["alarms"]["lane"] = number
        data |= {f"{name}{number}": frame for name, frame in found.items()}
    panels = _Panels(track, TimeAxis(track.series, span), data)
    return stacked([panels.signal(column), *map(panels.lane, range(len(track.lanes)))], data)


def how_to_read(rule: tuple[int, int]) -> str:
    odd, last = rule
    when = f"when {odd} of the last {last} rows are above" if last > 1 else "above"
    return f"A learner's grey line is how unusual it found each row; it alarms {when} the dashed threshold."


def with_selections(spec: dict[str, Any]) -> dict[str, Any]:
    """Users may pick an alarm, and drag over a stretch of time."""
    names = [layer.get("name", "") for panel in spec["vconcat"] for layer in panel["layer"]]
    pick = {"type": "point", "fields": ["lane", "position"], "toggle": False}
    drag = {"type": "interval", "encodings": ["x"], "translate": False, "zoom": False}
    params = [
        {"name": name, "select": select, "views": [view for view in names if view.startswith(name)]}
        for name, select in ((PICK, pick), (ZOOM, drag))
    ]
    return spec | {"params": params}


@dataclass(frozen=True)
class _Panels:
    track: Track
    time: TimeAxis
    data: Data

    def signal(self, column: str | None) -> Layer:
        y = y_of(self.data["signal"]["y"], axis=True)
        layers = [*self._backdrop("signal"), self.time.line("signal", y, color=NORMAL)]
        if "regimes" in self.data:
            layers += self.time.strip("regimes", "regime", SIGNAL_HEIGHT)
        return self.time.panel(layers, column or "No column holds numbers", SIGNAL_HEIGHT)

    def lane(self, number: int) -> Layer:
        score, threshold, warmup, updates, concepts = (
            f"{name}{number}" for name in ("score", "threshold", "warmup", "updates", "concepts")
        )
        y = y_of(pd.concat([self.data[score]["y"], self.data[threshold]["y"]]), axis=False)
        layers = [
            *self._backdrop(score),
            self.time.spans(warmup, color=MUTED, opacity=0.14),
            self.time.line(score, y, color=MUTED),
            self.time.line(threshold, y, color=ANOMALY, strokeDash=[5, 3], interpolate="step-after"),
            self.time.label(warmup, "Warming up: not judged"),
        ]
        if number == 0:
            layers.append(self.time.label("history", "History: learned, not judged"))
        if updates in self.data:
            mark = {"type": "point", "shape": "triangle-up", "size": 24, "filled": True, "color": GREEN}
            layers.append(self.time.layer(updates, mark, y={"value": LANE_HEIGHT - 2}))
        if concepts in self.data:
            layers += self.time.strip(concepts, "seen as", LANE_HEIGHT)
        layers.append(self._alarms(number, y))
        if number == len(self.track.lanes) - 1:
            layers.append(self.time.axis(offset=STRIP + 2 if concepts in self.data else 0))
        return self.time.panel(layers, self.track.lanes[number].title, LANE_HEIGHT)

    def _backdrop(self, panel: str) -> list[Layer]:
        # The outline keeps a short fault in sight.
        faults = self.time.spans("faults", color=VIOLET, fillOpacity=0.22, stroke=VIOLET, strokeOpacity=0.5)
        if len(self.data["faults"]) > MOST_SHADED:
            faults["encoding"] |= {"y": {"value": 0}, "y2": {"value": 5}, "fillOpacity": {"value": 1}}
        chosen = self.time.layer("chosen", {"type": "rule", "color": GREEN, "strokeWidth": 1.5})
        history = self.time.spans("history", color=MUTED, opacity=0.14)
        return [history, faults, chosen | {"name": f"{ZOOM}_{panel}"}]

    def _alarms(self, number: int, y: Layer) -> Layer:
        # The unseen outline makes a dot easier to hit.
        mark = {"type": "point", "size": 42, "filled": True, "opacity": 1, "cursor": "pointer"}
        mark |= {"stroke": "transparent", "strokeWidth": 8, "strokeJoin": "round"}
        tooltip = [
            {"field": "kind", "title": "What"},
            {"field": "when", "title": "When"},
            {"field": "score", "title": "Score", "type": "quantitative", "format": ",.4~g"},
        ]
        dots = self.time.layer(f"alarms{number}", mark, y=y, tooltip=tooltip, **self._key())
        return dots | {"name": f"{PICK}_{number}"}

    def _key(self) -> Layer:
        """One legend for the whole chart, of what the series can show."""
        lanes = self.track.lanes
        shown = {THRESHOLD, *(kind for lane in lanes for kind in lane.kinds.dropna().unique())}
        shown |= {FAULT} if self.track.faulty.any() else set()
        shown |= {UPDATE} if any("learned" in lane.judged for lane in lanes) else set()
        names = [name for name in KEY if name in shown]
        legend = {"title": None, "orient": "bottom", "offset": 4, "columnPadding": 16, "symbolStrokeWidth": 0}
        return {
            channel: {
                "field": "kind",
                "scale": {"domain": names, "range": [KEY[name][part] for name in names]},
                "legend": legend,
            }
            for part, channel in enumerate(("color", "shape"))
        }
