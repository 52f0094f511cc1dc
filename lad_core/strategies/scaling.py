"""A model's own view of rows. It comes from that model's training rows alone, so nothing later reaches it."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from lad_core.arrays import evenly

ModelScaling = Literal["standard", "min-max", "none"]

TAIL = 0.005  # the share of values at each end that is pulled in, before the spread is measured
FAR = 8.0  # beyond this many units a value counts by its logarithm, so that it drowns no other column
WILD = FAR * (1 + np.log(500 / FAR))  # 500 units
GRID = 2.0**24  # rounding to it makes a change of units break no tie
DONORS, NEAREST_DONORS = 512, 5


@dataclass(frozen=True)
class Scaler:
    """Rows may be blocks of a context with the row itself last; each block is scaled as the row is."""

    scaling: ModelScaling
    centre: np.ndarray  # NaN for a column with no value
    unit: np.ndarray  # 0 for a column that never varied
    shown: np.ndarray  # the columns that the detector gets
    donors: np.ndarray  # training rows, to fill missing values from

    @classmethod
    def fit(
        cls, rows: np.ndarray, scaling: ModelScaling, blocks: int = 1, every_column: bool = False
    ) -> Self:
        """`every_column` is for a detector that goes on learning, for which any column may yet vary."""
        own = rows[:, -(rows.shape[1] // blocks) :]
        centre, unit = _centres_and_units(own, scaling == "min-max")
        shown = np.flatnonzero((unit > 0) | every_column | (not unit.any()))
        missing = np.isnan(own).sum(axis=1)
        donors = evenly(own[missing <= np.quantile(missing, 0.25)], DONORS)
        return cls(scaling, centre, unit, shown, np.where(np.isnan(donors), np.nan_to_num(centre), donors))

    def widened(self, rows: np.ndarray) -> Self:
        """With a unit for each column that first varies in `rows`. The others must stay as learned."""
        new = self.fit(rows, self.scaling, rows.shape[1] // len(self.unit))
        centre = np.where(np.isnan(self.centre), new.centre, self.centre)
        unit = np.where(self.unit > 0, self.unit, np.hypot(new.unit, np.nan_to_num(new.centre - centre)))
        return replace(self, centre=centre, unit=unit, donors=new.donors)

    def place(self, rows: np.ndarray) -> np.ndarray:
        if np.isnan(rows.sum()):
            rows = self._filled(rows)
        if self.scaling == "none":
            return rows
        return self._in_units(rows.reshape(-1, len(self.unit))).reshape(len(rows), -1)

    def place_for_training(self, rows: np.ndarray) -> np.ndarray:
        """A fill value such as −9999 counts as the centre."""
        placed = self.place(rows)
        return placed if self.scaling == "none" else np.where(np.abs(placed) > WILD, 0.0, placed)

    def original(self, placed: np.ndarray) -> np.ndarray:
        """The reverse of `place`, for a scaler that shows every column."""
        if self.scaling == "none":
            return placed
        units = placed.reshape(-1, len(self.unit)).astype(np.float64)
        far = np.abs(units) > FAR
        units[far] = np.sign(units[far]) * FAR * np.exp(np.minimum(np.abs(units[far]) / FAR - 1, 200))
        return (units * self.unit + self.centre).reshape(len(placed), -1)

    def moves_a_constant(self, rows: np.ndarray) -> np.ndarray:
        """Whether each row has a new value in a column that had only one in training."""
        constant = np.flatnonzero((self.unit == 0) & (self.scaling != "none"))
        away = np.abs(rows.take(constant - len(self.unit), axis=1) - self.centre[constant])
        return (away > 1e-12 * np.abs(self.centre[constant])).any(axis=1)

    def _in_units(self, rows: np.ndarray) -> np.ndarray:
        unit = self.unit[self.shown]
        units = rows.take(self.shown, axis=1)
        units -= np.nan_to_num(self.centre[self.shown])
        units *= np.divide(1, unit, out=np.zeros(len(unit)), where=unit > 0)
        far = np.abs(units) > FAR
        values = np.nan_to_num(units[far])
        units[far] = np.sign(values) * FAR * (1 + np.log(np.abs(values) / FAR))
        units *= GRID
        return np.divide(np.rint(units, out=units), GRID, out=units)

    def _filled(self, rows: np.ndarray) -> np.ndarray:
        """A missing value is taken from the training rows most like its row, so that it raises no alarm."""
        filled, donors = rows.reshape(-1, len(self.unit)).copy(), self._in_units(self.donors)
        holed = np.flatnonzero(np.isnan(filled).any(axis=1))
        for block in np.array_split(holed, len(holed) // 2048 + 1):
            units = self._in_units(filled[block])
            distances = ~np.isnan(units) @ donors.T**2 - 2 * np.nan_to_num(units) @ donors.T
            nearest = np.argsort(distances.round(6), axis=1, kind="stable")[:, :NEAREST_DONORS]
            usual = np.quantile(self.donors[nearest], 0.5, axis=1, method="lower")
            filled[block] = np.where(np.isnan(filled[block]), usual, filled[block])
        return filled.reshape(rows.shape)


def standardised(rows: np.ndarray) -> np.ndarray:
    """A quick, rough form for comparing these rows among themselves. A missing value counts as the mean."""
    known = ~np.isnan(rows)
    values, counts = np.where(known, rows, 0), np.maximum(known.sum(axis=0), 1)
    away = np.where(known, values - values.sum(axis=0) / counts, 0)
    unit = np.sqrt((away**2).sum(axis=0) / counts)
    varying = unit > 1e-12 * np.abs(values).max(axis=0)
    return (away[:, varying] / unit[varying]).clip(-4, 4).round(6) if varying.any() else away[:, :1] * 0


def lone_movers(rows: np.ndarray) -> float:
    """The share of rows without which some column would be constant: how often a normal row moves one."""
    if len(rows) < 3:
        return 0.0
    odd = np.abs(rows - np.median(rows[:3], axis=0)) > 0
    return float(odd[:, odd.sum(axis=0) == 1].any(axis=1).mean())


def _centres_and_units(rows: np.ndarray, by_range: bool) -> tuple[np.ndarray, np.ndarray]:
    centres, units = np.full(rows.shape[1], np.nan), np.zeros(rows.shape[1])
    for number, column in enumerate(np.sort(rows.T)):
        values = column[: np.searchsorted(column, np.nan)]
        if not len(values):
            continue
        if values[-1] - values[0] <= 1e-12 * abs(values[0]):
            centres[number] = values[0]
            continue
        cut = min(int(np.ceil(TAIL * len(values))), (len(values) - 1) // 2)
        pulled_in = values.clip(values[cut], values[-1 - cut])
        if pulled_in[0] == pulled_in[-1]:
            centres[number], units[number] = pulled_in[0], values.std()
        elif by_range:
            centres[number], units[number] = pulled_in[0], np.ptp(pulled_in)
        else:
            centres[number], units[number] = pulled_in.mean(), pulled_in.std()
    return centres, units
