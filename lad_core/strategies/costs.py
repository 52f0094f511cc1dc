"""What a strategy would cost on its own, although strategies share their work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from lad_core.strategies.base import Batch


class Meter:
    def __init__(self) -> None:
        self.updates = 0
        self._spent = {"fit": 0.0, "score": 0.0}
        self._saved = {"fit": 0.0, "score": 0.0}

    @contextmanager
    def timing(self, kind: str) -> Iterator[None]:
        """Book the block's time as `kind`, less what is booked inside it."""
        start, booked = perf_counter(), sum(self._spent.values())
        yield
        self._spent[kind] += perf_counter() - start - (sum(self._spent.values()) - booked)

    def charge(self, kind: str, seconds: float) -> None:
        """Book work that was reused instead of done."""
        self._saved[kind] += seconds

    def seconds(self, kind: str) -> float:
        return self._spent[kind] + self._saved[kind]


class RowMemo:
    """Remembers a per-row function's values for as long as their batch lives."""

    def __init__(self) -> None:
        self._known: WeakKeyDictionary[Batch, np.ndarray] = WeakKeyDictionary()
        self._seconds = 0.0
        self._rows = 0

    def values(
        self,
        function: Callable[[np.ndarray], np.ndarray],
        batch: Batch,
        meter: Meter,
        where: np.ndarray | slice = slice(None),
    ) -> np.ndarray:
        if batch not in self._known:
            self._known[batch] = np.full(len(batch.rows), np.nan)
        known = self._known[batch]
        wanted = np.arange(len(known))[where]
        missing = wanted[np.isnan(known[where])]
        if len(missing):
            start = perf_counter()
            known[missing] = function(batch.rows if len(missing) == len(known) else batch.rows[missing])
            self._seconds += perf_counter() - start
            self._rows += len(missing)
        meter.charge("score", self._seconds / max(self._rows, 1) * (len(wanted) - len(missing)))
        return known[where]

    def __getstate__(self) -> None:
        """A cache is no part of a learner's memory."""


def bytes_held(thing: Any) -> int:
    """The size of all the arrays that `thing` refers to."""
    total, pending = 0, [thing]
    visited: dict[int, Any] = {}  # holds on to them, so that no id is used twice
    while pending:
        item = pending.pop()
        if id(item) in visited or isinstance(
            item, type | ModuleType | FunctionType | str | int | float | None
        ):
            continue
        visited[id(item)] = item
        if isinstance(size := getattr(item, "nbytes", None), int):
            total += size
        elif isinstance(item, dict):
            pending.extend(item.values())
        elif isinstance(item, list | tuple | set):
            pending.extend(item)
        else:
            with suppress(TypeError):
                pending.append(item.__getstate__())
    return total
