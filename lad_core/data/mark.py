"""Saying that data is generated: in a sentence on every result, and in a column of a ready scenario."""

import pandas as pd

from lad_core.data import catalogue
from lad_core.data.spec import DataSpec

GENERATED_DATA = "This data is generated."
GENERATED_ANOMALIES = "Generated anomalies"
# As a number, it does no harm to a program that takes it for a feature.
MARK = "lad_generated"
_SAYS = {1: GENERATED_DATA, 2: f"{GENERATED_ANOMALIES}, made by damaging copies of normal rows."}


def mark_for(generated: str) -> int:
    """1 for generated data, 2 for generated anomalies, 3 for both."""
    return (GENERATED_DATA in generated) + 2 * (GENERATED_ANOMALIES in generated)


def read_mark(frame: pd.DataFrame) -> list[str]:
    marks = frame[MARK] if MARK in frame else pd.Series()
    return [sentence for mark, sentence in _SAYS.items() if marks.isin([mark, 3]).any()]


def what_is_generated(frame: pd.DataFrame, spec: DataSpec) -> list[str]:
    return [GENERATED_DATA] if spec.dataset and catalogue.entry(spec.dataset).generated else read_mark(frame)
