"""A Timeline's data sets. Each has a column `at`, so that playing only has to cut them off there."""

from typing import Any

import numpy as np
import pandas as pd

from lad_core.reporting import thinning
from lad_core.reporting.style import CONCEPT_COLOURS, MUTED
from lad_core.reporting.track import ALARM, FALSE_ALARM, ON_FAULT, Lane, Span, Track

Data = dict[str, pd.DataFrame]
BACKDROPS = ("history", "warmup", "chosen")  # shown whole, even while playing


def signal_data(track: Track, column: str | None, span: Span) -> Data:
    rows, width = _inside(track.at, span), (span[1] - span[0]) / thinning.BUCKETS
    at, after_gap = track.at[rows], track.after_gap[rows]
    values = np.full(len(at), np.nan)
    if column is not None:
        values = track.series.values[column].iloc[track.rows].iloc[rows].to_numpy(float, na_value=np.nan)
    in_history = np.arange(rows.start, rows.stop) < track.history
    data = {
        "signal": thinning.line(at, np.where(np.isfinite(values), values, np.nan), after_gap, width),
        "faults": thinning.spans(at, track.faulty[rows], after_gap, width),
        "history": thinning.spans(at, in_history, np.zeros(len(at), bool), width),
    }
    if "regime" in track.series.roles:
        codes, names = pd.factorize(track.series.roles["regime"].iloc[track.rows])
        data["regimes"] = _named(
            thinning.bands(at, codes[rows], after_gap, width), list(map(str, names)), span
        )
    return data


def lane_data(track: Track, lane: Lane, span: Span) -> Data:
    places = lane.judged.index.to_numpy() - track.rows.start
    rows, width = _inside(track.at[places], span), (span[1] - span[0]) / thinning.BUCKETS
    judged, at, after_gap = lane.judged.iloc[rows], track.at[places[rows]], track.after_gap[places[rows]]
    scores, thresholds = (_heights(lane, judged[name]) for name in ("score", "threshold"))

    # Each kind is thinned alone, so that a high false alarm hides no caught fault.
    kinds = lane.kinds.iloc[rows]
    dots = np.concatenate(
        [
            thinning.peaks(at, np.where(kinds == kind, scores, np.nan), width)
            for kind in (ALARM, FALSE_ALARM, ON_FAULT)
        ]
    )
    flagged = judged.iloc[dots]
    alarms = {"at": at[dots], "y": scores[dots], "kind": kinds.array[dots], "position": flagged.index}
    when = flagged["time"].astype(str) + (f" {lane.zone}" if lane.zone else "")
    alarms |= {"when": when.array, "score": np.nan_to_num(flagged["score"])}
    data = {
        "score": thinning.line(at, scores, after_gap, width),
        "threshold": thinning.line(at, thresholds, after_gap, width),
        "alarms": pd.DataFrame(alarms),
        "warmup": thinning.spans(at, judged["threshold"].isna().to_numpy(), after_gap, width),
    }
    if "learned" in lane.judged:
        learned = judged["learned"].to_numpy(float)
        data["updates"] = pd.DataFrame(
            {"at": at[thinning.peaks(at, np.where(learned > 0, learned, np.nan), width)]}
        )
    if "concept" in lane.judged:
        codes = judged["concept"].to_numpy(int, na_value=0) - 1
        names = list(lane.concepts) or [f"concept {n + 1}" for n in range(codes.max(initial=0) + 1)]
        data["concepts"] = _named(thinning.bands(at, codes, after_gap, width), names, span)
    return data


def played_until(spec: dict[str, Any], cursor: float) -> dict[str, Any]:
    """A Timeline's spec, without what comes after `cursor`."""

    def cut(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        arrived = (row for row in rows if row["at"] <= cursor)
        return [row | {"stop": cursor} if row.get("stop", cursor) > cursor else row for row in arrived]

    datasets = spec["datasets"].items()
    return spec | {"datasets": {n: rows if n.startswith(BACKDROPS) else cut(rows) for n, rows in datasets}}


def _inside(at: np.ndarray, span: Span) -> slice:
    return slice(int(np.searchsorted(at, span[0])), int(np.searchsorted(at, span[1], side="right")))


def _heights(lane: Lane, values: pd.Series) -> np.ndarray:
    """The usual score lies at 0 and the usual threshold near 1; far above it, the scale is logarithmic."""
    sample = lane.judged[["score", "threshold"]].iloc[:: len(lane.judged) // 5000 + 1]
    usual, threshold = sample.where(np.isfinite(sample)).median()
    unit = abs(threshold - usual) if abs(threshold - usual) > 0 else 1.0
    heights = np.arcsinh((values.to_numpy(float) - np.nan_to_num(usual)) / unit)
    # An endless threshold is none at all, while an endless score is an alarm that must be seen.
    return np.clip(np.where(np.isinf(heights) & (values.name == "threshold"), np.nan, heights), -2, 6)


def _named(bands: pd.DataFrame, names: list[str], span: Span) -> pd.DataFrame:
    """Code -1 has no name. `share` is how much of the axis a band takes."""
    colours = [*(CONCEPT_COLOURS[code % len(CONCEPT_COLOURS)] for code in range(len(names))), MUTED]
    codes = bands.pop("code").to_numpy()
    return bands.assign(
        name=np.array([*names, "unknown"], object)[codes],
        colour=np.array(colours, object)[codes],
        share=(bands["stop"] - bands["at"]) / (span[1] - span[0]),
    )
