"""Generated anomalies, for tables that have no labels."""

import numpy as np
import pandas as pd

from lad_core.errors import LadError
from lad_core.reading.kinds import kind_of

FAULTS = ("shifted value", "mixed rows", "noise")


def inject_anomalies(
    normal: pd.DataFrame, features: list[str], share: float
) -> tuple[pd.DataFrame, np.ndarray]:
    """Damaged copies of some normal rows, and each one's fault.

    The seed is fixed, as the anomalies are part of the data: every run on it sees the same ones.
    """
    spread = {name: normal[name].std() for name in features if kind_of(normal[name]) == "number"}
    names = [name for name in spread if spread[name] > 0]
    if not names:
        raise LadError(
            "Generating anomalies needs a number column that varies; choose a label column instead."
        )
    random = np.random.default_rng(0)
    size = max(1, round(share * len(normal)))
    copies = normal.iloc[np.sort(random.choice(len(normal), size, replace=False))]
    before, others = (
        rows[names].fillna(normal[names].median()).to_numpy(float)
        for rows in (copies, normal.iloc[random.integers(len(normal), size=size)])
    )
    scale = np.array([spread[name] for name in names])
    faults = random.integers(len(FAULTS), size=size)
    order = random.random(before.shape).argsort(axis=1)  # a random ranking of the columns for each row

    mixed = np.where(order < len(names) // 2, others, before)
    # Mixing a row with a similar one would give a normal row.
    faults[(faults == 1) & (np.abs(mixed - before) < scale).all(axis=1)] = 0
    jump = random.choice([-1, 1], before.shape) * random.uniform(3, 5, before.shape)
    shifted = before + scale * jump * (order < max(1, len(names) // 10))
    noise = random.normal(size=before.shape)
    noisy = before + scale * noise / np.linalg.norm(noise, axis=1, keepdims=True) * max(3, len(names) ** 0.5)
    after = np.choose(faults[:, None], [shifted, mixed, noisy])
    return copies.assign(**dict(zip(names, after.T, strict=True))), np.array(FAULTS)[faults]
