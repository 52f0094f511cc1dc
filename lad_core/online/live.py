"""Lines of CSV that arrive one at a time, each answered before the next is read.

The first rows are warm-up whatever they hold. So they are answered at once, collected, and given to the
resolver of column roles, which tells labels, times and identifiers from features as it does in a file.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.online.base import Judgement, Status
from lad_core.online.monitor import Monitor, StreamSettings
from lad_core.online.sources import stream_from_table
from lad_core.reading.lines import Lines

MOST_FIRST_ROWS = 200


def answer_lines(
    lines: Iterable[str],
    settings: StreamSettings,
    spec: DataSpec,
    tell: Callable[[str], None],
) -> Iterator[list[Any]]:
    """Yield the output's header, then one row for each row read. `tell` gets the notes."""
    monitor = Monitor(settings)
    late = ["settled_row", "settled_status"] if settings.has_late_verdicts else []
    yield ["row", "score", "status", "threshold", "p_value", *monitor.extra_columns, *late]

    def cells(step: Judgement, extras: tuple[Any, ...]) -> list[Any]:
        score, *rest = (None if math.isnan(v) else v for v in (step.score, step.threshold, step.p_value))
        settled = (step.settled[0] + 1, step.settled[1]) if step.settled else (None,) * len(late)
        return [step.row + 1, score, step.status, *rest, *extras, *settled]

    source, answered = Lines(lines, spec), 0
    while source.gather() and len(source.gathered) < min(monitor.detector.unjudged, MOST_FIRST_ROWS):
        yield cells(Judgement(answered, Status.WARMING_UP), (None,) * len(monitor.extra_columns))
        answered += 1

    table = source.table()
    # Labels only have to be kept from the detector here, so their classes do not matter.
    stream = stream_from_table(table, spec.model_copy(update={"normal": []}), settings.on_events)
    if (np.diff(stream.positions) < 0).any():
        raise LadError("Standard input is not in order of time and cannot be sorted; pass it as a file.")
    for note in stream.notes:
        tell(note)
    monitor, told = Monitor.of(stream, settings), 0
    for row in source.typed(table, stream.columns):
        try:
            answer = monitor.step(np.array(row))
        except LadError as error:
            raise LadError(f"Row {monitor.rows + 1:,}: {error}") from None
        if monitor.rows > answered:
            yield cells(*answer)
        while told < len(monitor.detector.notes):  # at once, since the stream may never end
            tell(list(monitor.detector.notes.values())[told])
            told += 1
    for note in monitor.notes():
        if note not in monitor.detector.notes.values():
            tell(note)
