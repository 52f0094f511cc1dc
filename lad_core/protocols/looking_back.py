"""A scenario's rows with their context, formed in the source's order before it was cut into concepts."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lad_core import limits
from lad_core.data.dataset import INJECTED
from lad_core.data.series import Series
from lad_core.detectors.context import Context
from lad_core.encoding import Encoder
from lad_core.errors import LadError
from lad_core.protocols.schedule import after_gaps, longest_step
from lad_core.scenarios.scenario import EncodedScenario, Scenario

BLOCK_CELLS = 2**22


def with_context(scenario: Scenario, series: Series, context: Context) -> EncodedScenario:
    encoder = scenario.learners_encoder
    own = encoder.transform(scenario.values)
    if own.size * context.blocks > limits.MAX_ENCODED_CELLS // 2:
        raise LadError("With this lookback the scenario is too large for memory; lower it, or the row cap.")
    places = _origins(series.roles).get_indexer(_origins(scenario.roles))
    # A generated anomaly stands in the series where the row that it was made from did, so each takes a turn.
    replaced = scenario.roles["file"].to_numpy(str) != series.roles["file"].iloc[places].to_numpy(str)
    features = np.empty((len(own), context.blocks * own.shape[1]))
    for turn in (~replaced, replaced):
        if turn.any():
            features[turn] = _features_at(places[turn], own[turn], series, encoder, context)
    return scenario.encoded(features)


def anomaly_in_window(scenario: Scenario, series: Series, rows: int) -> np.ndarray:
    """For each of the scenario's rows, whether the window of this many that it ends holds an anomaly."""
    in_window = (series.roles["anomaly"] == 1).rolling(rows, min_periods=1).max().to_numpy() > 0
    return in_window[_origins(series.roles).get_indexer(_origins(scenario.roles))]


def _origins(roles: pd.DataFrame) -> pd.MultiIndex:
    files = roles["file"].astype("str").str.removeprefix(f"{INJECTED} from ")
    return pd.MultiIndex.from_arrays([files, roles["row"]])


def _features_at(
    places: np.ndarray, rows: np.ndarray, series: Series, encoder: Encoder, context: Context
) -> np.ndarray:
    """The features of `rows`, standing at these places in the series, which is walked in blocks."""
    times = series.roles["time"].to_numpy()
    after_gap = np.concatenate(
        [after_gaps(times[part], longest_step(times[part])) for _, part in series.parts()]
    )
    # A column that names the series is a feature of the scenario alone, and is taken from the row itself.
    shared = [code.column in series.values for code in encoder.codes]
    of_series = replace(encoder, codes=[code for code in encoder.codes if code.column in series.values])
    in_series = np.repeat(shared, encoder.widths)
    features = np.tile(rows, context.blocks)
    size, last_row = max(BLOCK_CELLS // features.shape[1], 1), None
    for start in range(0, places.max() + 1, size):
        here = np.flatnonzero((start <= places) & (places < start + size))
        block = of_series.carry_forward(series.values.iloc[start : start + size], last_row)
        last_row, own = block[-1].copy(), rows[here][:, in_series]
        block[places[here] - start] = np.where(np.isnan(own), block[places[here] - start], own)
        extended, context = context.extend(block, after_gap[start : start + size])
        features[np.ix_(here, np.tile(in_series, context.blocks))] = extended[places[here] - start]
    return features
