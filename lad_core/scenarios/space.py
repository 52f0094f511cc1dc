"""What a scenario's rows are made of: its features, and the space in which they are grouped."""

import numpy as np
import pandas as pd

from lad_core import limits
from lad_core.arrays import spread
from lad_core.data.dataset import Dataset
from lad_core.encoding import Encoder
from lad_core.errors import LadError
from lad_core.scenarios import GAMMAS, LAMBDAS, PHIS
from lad_core.scenarios.spec import ScenarioSpec

BLOCK = 20_000  # rows
FARTHEST = 4.0  # standard deviations; stops a few extreme rows from becoming clusters of their own
STRAY = 3  # a value this many widths beyond the middle 99% of its column has no say in the column's scale


def without_grouping_columns(dataset: Dataset, spec: ScenarioSpec) -> Dataset:
    """A detector that saw the column that makes the concepts would be judged on recognising them."""
    used = [(spec.phi, PHIS)]
    if "follows-phi" not in LAMBDAS[spec.lambda_.name].traits:
        used.append((spec.gamma, GAMMAS))
    given = [choice.params.get("column") for choice, known in used if "given" in known[choice.name].traits]
    columns = [dataset.frame[name] for name in given if name in dataset.frame]
    names = [name for name in dataset.features if any(_same_groups(c, dataset.frame[name]) for c in columns)]
    return dataset.without(names, "it tells the scenario's groups apart") if names else dataset


def _same_groups(grouping: pd.Series, column: pd.Series) -> bool:
    """The column itself, or its groups under other names, such as a site's code beside its name."""
    if column.name == grouping.name:
        return True
    for rows in (slice(1000), slice(None)):  # the first rows settle nearly every column
        groups, own = (pd.factorize(each.iloc[rows])[0] for each in (grouping, column))
        if not np.array_equal(groups, own):
            return False
    return bool(0 < groups.max() < len(groups) / 10)  # any two columns without repeats would agree


def cluster_space(
    dataset: Dataset, paper: bool = False, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Rows as points, whatever the columns' units. This only cuts the data up; no detector ever sees it."""
    features = dataset.frame[dataset.features]
    if paper:
        return Encoder.fit(features, "paper").transform(features, rows, np.float32)
    sample = features.iloc[np.random.default_rng(0).permutation(np.flatnonzero(~dataset.anomalous))[:BLOCK]]
    encoder, features = Encoder.fit(sample, "none"), features.iloc[rows]
    if len(features) * len(encoder.features) > limits.MAX_ENCODED_CELLS:
        raise LadError(
            f"With categories spelled out, the data has {len(features):,} rows × {len(encoder.features):,} "
            f"features, over the limit of {limits.MAX_ENCODED_CELLS:,}; ignore some category columns."
        )
    units = [_centre_and_scale(column) for _, column in sample.items()]
    centre, scale = np.repeat(units, encoder.widths, axis=0).T
    points = np.empty((len(features), len(encoder.features)), np.float32)
    for start in range(0, len(points), BLOCK):
        offsets = np.nan_to_num(encoder.transform(features.iloc[start : start + BLOCK]) - centre)
        points[start : start + BLOCK] = offsets.clip(-FARTHEST * scale, FARTHEST * scale) / scale
    return points


def _centre_and_scale(column: pd.Series) -> tuple[float, float]:
    if not pd.api.types.is_numeric_dtype(column):
        return 0.0, 1.0
    values = column.dropna().to_numpy(np.float64)
    if not len(values):
        return 0.0, 1.0
    low, high = np.quantile(values, 0.005, method="higher"), np.quantile(values, 0.995, method="lower")
    if low < high:
        reach = STRAY * (high - low)
        values = values[(low - reach <= values) & (values <= high + reach)]
    if deviation := float(spread(values)):
        return float(values.mean()), deviation
    # A constant has no unit of its own, so any move beyond rounding is as far as can be.
    return float(values[0]), max(1e-12 * abs(values[0]), np.finfo(float).tiny)
