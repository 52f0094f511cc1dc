"""What a scenario's rows are made of: its features, and the space in which they are grouped."""

import numpy as np
import pandas as pd

from lad_core.arrays import spread
from lad_core.compact import CompactRows
from lad_core.data.dataset import Dataset
from lad_core.encoding import Encoder
from lad_core.scenarios import GAMMAS, LAMBDAS, PHIS
from lad_core.scenarios.spec import ScenarioSpec

SAMPLE = 20_000  # the normal rows that give each column its scale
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
) -> CompactRows:
    """Rows as points, whatever the columns' units. This only cuts the data up; no detector ever sees it."""
    features = dataset.frame[dataset.features]
    if paper:
        return Encoder.fit(features, "paper").compact(features.iloc[rows], np.float32)
    sample = features.iloc[np.random.default_rng(0).permutation(np.flatnonzero(~dataset.anomalous))[:SAMPLE]]
    encoder, features = Encoder.fit(sample, "none"), features.iloc[rows]
    cells = np.empty(features.shape, np.float32)
    for place, code in enumerate(encoder.codes):
        own = code.cells(features[code.column])
        if code.levels is None:
            centre, scale = _centre_and_scale(sample[code.column])
            own = np.nan_to_num(own - centre).clip(-FARTHEST * scale, FARTHEST * scale) / scale
        cells[:, place] = own
    return encoder.holding(cells)


def _centre_and_scale(column: pd.Series) -> tuple[float, float]:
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
