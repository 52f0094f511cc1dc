"""What a learner would cost on its own, measured from outside it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from time import perf_counter
from types import FunctionType, ModuleType
from typing import Any, Literal

import numpy as np

from lad_core.learner import Learner, Rows
from lad_core.strategies.batch import Scores

Work = Literal["fit", "score"]


def clock() -> float:
    """Seconds, less those in which numba compiled code or loaded it: that is no learner's cost."""
    compiling = _compile_timer() if "numba" in sys.modules else None
    return perf_counter() - (compiling.duration if compiling and compiling.done else 0.0)


@cache
def _compile_timer() -> Any:
    from numba.core import event

    timer = event.TimingListener()
    event.register("numba:compiler_lock", timer)
    return timer


class Meter:
    def __init__(self) -> None:
        self.updates = 0
        self._spent = {"fit": 0.0, "score": 0.0}
        self._saved = {"fit": 0.0, "score": 0.0}

    @contextmanager
    def timing(self, work: Work) -> Iterator[None]:
        """Book the block's time, less what is booked inside it."""
        start, booked = clock(), sum(self._spent.values())
        yield
        booked_inside = sum(self._spent.values()) - booked
        self._spent[work] += max(clock() - start - booked_inside, 0.0)

    def charge(self, work: Work, seconds: float) -> None:
        """Book work that was reused instead of done."""
        self._saved[work] += seconds

    def seconds(self, work: Work) -> float:
        return self._spent[work] + self._saved[work]


@dataclass
class MeteredLearner(Learner):
    meter: Meter = field(default_factory=Meter)

    def learn(self, rows: Rows) -> None:
        with self.meter.timing("fit"):
            super().learn(rows)

    def score(self, rows: Rows) -> Scores | None:
        with self.meter.timing("score"):
            return super().score(rows)


def bytes_held(thing: Any) -> int:
    """The size of all the arrays and tensors that `thing` refers to."""
    torch = sys.modules.get("torch")
    arrays = (np.ndarray, torch.Tensor) if torch else np.ndarray
    total, pending = 0, [thing]
    visited: dict[int, Any] = {}  # holds on to them, so that no id is used twice
    while pending:
        item = pending.pop()
        if id(item) in visited or isinstance(
            item, type | ModuleType | FunctionType | str | int | float | None
        ):
            continue
        visited[id(item)] = item
        if isinstance(item, arrays):
            total += item.nbytes
        elif isinstance(item, dict):
            pending.extend(item.values())
        elif isinstance(item, list | tuple | set):
            pending.extend(item)
        elif not type(item).__module__.startswith("numba"):  # compiled code is no learner's memory
            with suppress(Exception):  # a foreign object need not be able to say what it holds
                pending.append(item.__getstate__())
    return total
