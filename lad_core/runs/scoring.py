"""New rows, scored by a run's learner as it was at the end."""

from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count

from lad_core.encoding import Encoder
from lad_core.parallel import using_threads
from lad_core.phrases import count
from lad_core.reading.options import Kind, ReadOptions
from lad_core.reading.table import Table, read_table, table_from_frame
from lad_core.runs.following import follow_on
from lad_core.runs.rebuilt import Rebuilt
from lad_core.strategies.batch import Batch, Scores

SAMPLE_ROWS = 500


def score_file(rebuilt: Rebuilt, path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The scores, and what the user should know about them.

    Columns are read as the kind they had in training, whatever this file alone would suggest.
    """
    table, encoder = read_table([path]), _encoder(rebuilt)
    named = _match(encoder, list(table.frame))
    kinds: dict[str, Kind] = {}
    for code in encoder.codes:
        name = named.get(code.column)
        if name and pd.api.types.is_numeric_dtype(table.frame[name]) != (code.levels is None):
            kinds[name] = "number" if code.levels is None else "category"
    if kinds:
        table = read_table([path], ReadOptions(kinds=kinds))
    notes = list(filter(None, [rebuilt.caveat, *table.notes]))
    scored = _score(rebuilt, table, notes)
    if rows := np.count_nonzero(scored["unknown"]):
        notes.append(
            f"In {count(int(rows), 'row')} a value is unknown: a missing number gets the training "
            "median, and a category that was rare or absent in training counts as 'other'."
        )
    return scored, notes


def score_frame(rebuilt: Rebuilt, frame: pd.DataFrame) -> pd.DataFrame:
    """Each `row`'s `score`, `flag`, recognised `concept` and count of `unknown` values."""
    return _score(rebuilt, table_from_frame(frame), [])


def _encoder(rebuilt: Rebuilt) -> Encoder:
    """One with the columns, and their kinds, that the learner takes."""
    series = rebuilt.job.series
    if series and rebuilt.task.protocol == "backtest":
        return Encoder.fit(series.values.iloc[:1], "none")
    return rebuilt.scenario.encoder


def _match(encoder: Encoder, columns: list[str]) -> dict[str, str]:
    """The file's name for each feature that it has, in any letter case."""
    folded = {name.casefold(): name for name in columns}
    wanted = [code.column for code in encoder.codes]
    return {w: w if w in columns else folded[w.casefold()] for w in wanted if w.casefold() in folded}


def _score(rebuilt: Rebuilt, table: Table, notes: list[str]) -> pd.DataFrame:
    frame, encoder = table.frame, _encoder(rebuilt)
    features = pd.DataFrame({wanted: frame[name] for wanted, name in _match(encoder, list(frame)).items()})
    encoder.require_columns(features)
    if rebuilt.task.protocol == "backtest":
        with using_threads(cpu_count()):
            return follow_on(rebuilt, table, features, notes)
    with using_threads(cpu_count()):
        learner = rebuilt.final
        batch = learner.encode(features)
        scores = learner.score(batch)
        concepts = _concepts(rebuilt, batch, scores)
        if scores is None:  # it needs to be told the concept, and is told the recognised one
            scores = Scores(*np.zeros((2, len(frame))))
            for concept in np.unique(concepts).tolist():
                rows = concepts == concept
                if part := learner.score(Batch(batch.rows[rows], concept, bounded=True)):
                    scores.values[rows], scores.thresholds[rows] = part.values, part.thresholds
    return pd.DataFrame(
        {
            "row": np.arange(1, len(frame) + 1),
            "score": scores.values,
            "flag": scores.flags.astype(int),
            "concept": pd.Categorical.from_codes(concepts, rebuilt.scenario.names),
            "unknown": encoder.unknown(features),
        }
    )


def _concepts(rebuilt: Rebuilt, batch: Batch, scores: Scores | None) -> np.ndarray:
    from lad_core.strategies.routing import Router

    concepts, learner = rebuilt.feed.scenario.concepts, rebuilt.final
    if scores is None or scores.experts is None:
        samples = [concept.train[:SAMPLE_ROWS] for concept in concepts]
        return Router(samples, [len(concept.train) for concept in concepts]).route(batch).chosen
    # An expert stands for the concept most of whose training rows it takes.
    taken = np.zeros((len(concepts), scores.experts.max() + 1))
    for concept, row in zip(concepts, taken, strict=True):
        own = learner.score(Batch(concept.train[:SAMPLE_ROWS]))
        if own and own.experts is not None:
            row += np.bincount(own.experts, minlength=len(row))[: len(row)] / len(own.experts)
    return taken.argmax(axis=0)[scores.experts]
