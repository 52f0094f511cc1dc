"""From table columns to the numbers that detectors take."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from lad_core.arrays import spread
from lad_core.compact import CompactRows
from lad_core.data.health import ENCODED_CATEGORIES
from lad_core.errors import LadError
from lad_core.strategies.scaling import Scaler

Scaling = Literal["standard", "min-max", "none", "paper"]
COMMON_CATEGORIES = 32
REACH = 1000.0


@dataclass(frozen=True)
class Code:
    """A number becomes (value − centre) / scale. A category becomes indicators, or its level's position."""

    column: str
    levels: list[str] | None = None
    one_hot: bool = False
    fill: float = 0.0  # for a missing number, NaN leaving it missing; or the place of an unknown category
    centre: float = 0.0
    scale: float = 1.0
    reach: float | None = None  # the result is clipped to this

    def numbers(self, values: pd.Series) -> np.ndarray:
        """The values, or positions among the levels, with NaN for what is missing or unknown."""
        if self.levels is None:
            if not pd.api.types.is_numeric_dtype(values):
                raise LadError(f"The column '{self.column}' held numbers in training, but holds text here.")
            return values.to_numpy(np.float64, na_value=np.nan)
        values = values.astype("category")
        place = {level.casefold(): i for i, level in enumerate(self.levels)}
        place |= {level: i for i, level in enumerate(self.levels)}
        known = [place.get(str(v), place.get(str(v).casefold(), -1)) for v in values.cat.categories]
        positions = np.append(known, -1)[values.cat.codes.to_numpy()]
        return np.where(positions < 0, np.nan, positions)

    def cells(self, values: pd.Series, gaps: bool = False) -> np.ndarray:
        """The scaled numbers, or which indicator is set in each row."""
        numbers, fill = self.numbers(values), np.nan if gaps else self.fill
        if self.one_hot:
            other = len(self.levels or [])
            missing = np.nan if np.isnan(fill) else other
            return np.where(values.isna(), missing, np.nan_to_num(numbers, nan=other))
        scaled = (np.where(np.isfinite(numbers), numbers, fill) - self.centre) / self.scale
        return scaled.clip(-self.reach, self.reach) if self.reach else scaled


@dataclass(frozen=True)
class Encoder:
    codes: list[Code]

    @classmethod
    def fit(cls, frame: pd.DataFrame, scaling: Scaling) -> "Encoder":
        return cls([_fit_column(str(name), values, scaling) for name, values in frame.items()])

    @classmethod
    def for_series(cls, history: pd.DataFrame, scaling: Scaling) -> "Encoder":
        """A fill value such as −9999 neither sets a column's scale, nor echoes for long in its averages."""
        if scaling in ("none", "paper"):
            return cls.fit(history, scaling)
        codes = []
        for code in cls.fit(history, scaling).codes:
            if not code.one_hot:
                scaler = Scaler.fit(code.numbers(history[code.column])[:, None], scaling)
                centre = float(np.nan_to_num(scaler.centre[0]))
                code = replace(code, centre=centre, scale=scaler.unit[0] or abs(centre) or 1, reach=REACH)
            codes.append(code)
        return cls(codes)

    @classmethod
    def unscaled(cls, steps: list[pd.DataFrame]) -> "Encoder":
        """For models that scale rows themselves. A later step's rows can only add indicators to it."""
        codes = []
        for name, values in steps[0].items():
            if pd.api.types.is_numeric_dtype(values):
                codes.append(Code(str(name), fill=np.nan))
            else:
                met = dict.fromkeys(level for step in steps for level in _by_frequency(step[name]))
                codes.append(
                    Code(str(name), sorted(list(met)[:ENCODED_CATEGORIES]), one_hot=True, fill=np.nan)
                )
        return cls(codes)

    @classmethod
    def from_json(cls, codes: list[dict[str, Any]]) -> "Encoder":
        return cls([Code(**code) for code in codes])

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(code) for code in self.codes]

    @property
    def features(self) -> list[str]:
        names = []
        for code in self.codes:
            levels = [*(code.levels or []), "(other)"]
            names += [f"{code.column} = {level}" for level in levels] if code.one_hot else [code.column]
        return names

    @property
    def widths(self) -> list[int]:
        """How many features each column becomes."""
        return [len(code.levels or []) + 1 if code.one_hot else 1 for code in self.codes]

    def unknown(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        """By column, the rows whose value is missing, or a category that is not told apart."""
        return {code.column: ~np.isfinite(code.numbers(frame[code.column])) for code in self.codes}

    def original(self, row: np.ndarray) -> np.ndarray:
        """An encoded row, or a mean of them, in the columns' own units; an indicator stays a share."""
        scale, centre = np.repeat([(code.scale, code.centre) for code in self.codes], self.widths, axis=0).T
        return row * scale + centre

    def require_columns(self, frame: pd.DataFrame) -> None:
        if missing := [code.column for code in self.codes if code.column not in frame]:
            listed = ", ".join(f"'{name}'" for name in missing[:10]) + (" and more" if missing[10:] else "")
            raise LadError(f"The table lacks {listed}, which the run learned from; add or rename the column.")

    def transform(self, frame: pd.DataFrame, gaps: bool = False) -> np.ndarray:
        """Columns are matched by name. With `gaps`, what is missing stays NaN."""
        return self.compact(frame, gaps=gaps)[:]

    def compact(self, frame: pd.DataFrame, dtype: type = np.float64, gaps: bool = False) -> CompactRows:
        self.require_columns(frame)
        columns: np.ndarray = np.zeros((len(self.codes), len(frame)), dtype)
        for column, code in zip(columns, self.codes, strict=True):
            column[:] = code.cells(frame[code.column], gaps)
        return self.holding(np.ascontiguousarray(columns.T))

    def holding(self, cells: np.ndarray) -> CompactRows:
        return CompactRows(cells, np.array(self.widths), np.array([code.one_hot for code in self.codes]))

    def carry_forward(self, rows: pd.DataFrame | np.ndarray, before: np.ndarray | None) -> np.ndarray:
        """Rows of a series, in which a missing value is the last known one. `before` is the row ahead."""
        encoded = self.transform(rows, gaps=True) if isinstance(rows, pd.DataFrame) else rows
        if not np.isnan(encoded).any():
            return encoded
        if before is None:
            before = np.nan_to_num(self.transform(rows[:1])[0] if isinstance(rows, pd.DataFrame) else rows[0])
        return pd.DataFrame(np.vstack([before, encoded])).ffill().to_numpy(copy=True)[1:]


def _by_frequency(values: pd.Series) -> list[str]:
    counts = values.astype("category").value_counts()
    return [level for _, level in sorted((-count, str(level)) for level, count in counts.items() if count)]


def _fit_column(name: str, values: pd.Series, scaling: Scaling) -> Code:
    levels = None
    if not pd.api.types.is_numeric_dtype(values):
        levels = _by_frequency(values)
        if scaling != "paper":
            levels = sorted(levels[:COMMON_CATEGORIES])
            return Code(name, levels, one_hot=True, fill=len(levels))
        levels.sort()
    numbers = Code(name, levels).numbers(values)
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers):
        return Code(name, levels)
    fill = float(np.median(numbers))
    if scaling == "none":
        return Code(name, levels, fill=fill)
    centre, scale = (
        (numbers.mean(), spread(numbers)) if scaling == "standard" else (numbers.min(), np.ptp(numbers))
    )
    return Code(name, levels, fill=fill, centre=float(centre), scale=float(scale or abs(centre) or 1))
