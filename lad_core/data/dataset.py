"""A table with its roles settled: which columns are features, and which rows are anomalies."""

import hashlib
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from lad_core.data import catalogue
from lad_core.data.download import fetch, open_ready
from lad_core.data.generated import offline_table
from lad_core.data.health import Finding, check_health
from lad_core.data.inject import inject_anomalies
from lad_core.data.labels import anomaly_flags, guess_label
from lad_core.data.roles import READY_COLUMNS, pick_features
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.files import checksum, digest
from lad_core.phrases import count, quote
from lad_core.reading import nsl_kdd
from lad_core.reading.kinds import as_category, kind_of
from lad_core.reading.table import StackedFile, Table, distinct, read_table

INJECTED = "generated"  # the `file` of an injected row


@dataclass(eq=False)
class Dataset:
    name: str
    frame: pd.DataFrame  # all columns, features or not
    features: list[str]
    anomalous: np.ndarray
    label: str | None
    time: str | None
    findings: list[Finding]
    generated: str | None  # a sentence for every result, if the data or its anomalies are generated
    left_out: dict[str, str]  # column: why it is not a feature
    sources: list[StackedFile]
    positions: np.ndarray  # each row's position in the table as read
    injected: int = 0  # how many of the last rows are generated

    def origin(self, rows: np.ndarray) -> pd.DataFrame:
        """The file and the 1-based row of data that each row came from, or was generated from."""
        rows = np.asarray(rows, dtype=np.int64)
        starts = np.cumsum([0, *(source.rows for source in self.sources)])
        positions = self.positions[rows]
        which = np.searchsorted(starts, positions, side="right") - 1
        names = [source.name for source in self.sources]
        names += [f"{INJECTED} from {name}" for name in names]
        shown = which + len(self.sources) * (rows >= len(self.frame) - self.injected)
        return pd.DataFrame(
            {"file": np.array(names, dtype=object)[shown], "row": positions - starts[which] + 1}
        )


def load_dataset(spec: DataSpec) -> Dataset:
    return make_dataset(open_table(spec), spec)


def open_table(spec: DataSpec) -> Table:
    """Read the spec's data, downloading it first if need be."""
    entry = catalogue.entry(spec.dataset) if spec.dataset else None
    if entry and entry.offline:
        return offline_table(entry.name, spec)
    table = open_ready(entry) if entry and entry.variant else read_table(_paths(spec), spec)
    own = table.frame.drop(columns=table.added)
    if nsl_kdd.has_layout(own) and own.shape[1] > nsl_kdd.CLASS and not is_ready(spec):
        families = as_category(nsl_kdd.families(own.iloc[:, nsl_kdd.CLASS]))
        table.add_column("attack_family", families, "it groups the attacks that the label names")
    return table


def with_defaults(table: Table, spec: DataSpec) -> DataSpec:
    """The spec with its label named, if there is one, and a catalogue entry's classes filled in."""
    defaults = catalogue.entry(spec.dataset).defaults if spec.dataset else DataSpec()
    label = spec.label
    if label is None and not spec.inject:
        label = guess_label(table) if defaults.label is None else defaults.label
    spec = spec.model_copy(update={"label": None if label is None else table.column(label, "for the label")})
    if spec.label == defaults.label and spec.normal is None and spec.anomalous is None:
        return spec.model_copy(update={"normal": defaults.normal, "anomalous": defaults.anomalous})
    return spec


def make_dataset(table: Table, spec: DataSpec) -> Dataset:
    """Apply the spec's roles. The table is left untouched."""
    guessed = spec.label is None and not spec.dataset
    spec = with_defaults(table, spec)
    label = None if spec.label is None else str(spec.label)
    findings = [Finding(note, warning=True) for note in table.notes]
    anomalous, labelled = _classes(table, label, spec)
    if guessed and label and label.lower() not in ("label", "y"):
        findings.append(Finding(f"{quote(label)} looks like the label, and is used as such."))
    if not labelled.all():
        findings.append(
            Finding(f"Left out {count(int((~labelled).sum()), 'row')} without a label.", warning=True)
        )
        table, anomalous = (
            replace(table, frame=table.frame[labelled].reset_index(drop=True)),
            anomalous[labelled],
        )

    frame, positions = table.frame, np.flatnonzero(labelled)
    features, left_out = pick_features(table, label, spec.ignore, spec.keep, anomalous)
    if not features:
        why = "".join(f" ({quote(name)}: {reason})" for name, reason in list(left_out.items())[:1])
        raise LadError(f"No column is left as a feature{why}; keep one, or check how the file is read.")
    generated = (
        ["This data is generated."] if spec.dataset and catalogue.entry(spec.dataset).generated else []
    )
    expected = {*table.added, *(READY_COLUMNS if is_ready(spec) else ())}
    suspicious = {name: reason for name, reason in left_out.items() if name not in expected}
    injected = 0
    if spec.inject:
        copies, faults = inject_anomalies(frame[~anomalous], features, spec.inject)
        injected = len(copies)
        column = distinct([*frame, "generated_fault"])[-1]
        frame = pd.concat([frame, copies], ignore_index=True)
        frame[column] = pd.Categorical(np.append(np.full(len(anomalous), "none"), faults))
        anomalous = np.append(anomalous, np.ones(injected, bool))
        positions = np.append(positions, positions[copies.index])
        generated.append(
            f"Generated anomalies: {count(injected, 'row')}, made by damaging copies of normal rows."
        )
    return Dataset(
        name=source_name(spec),
        frame=frame,
        features=features,
        anomalous=anomalous,
        label=label,
        time=next((name for name, column in frame.items() if kind_of(column) == "time"), None),
        findings=findings + check_health(frame[features], anomalous, suspicious),
        generated=" ".join(generated) or None,
        left_out=left_out,
        sources=table.sources,
        positions=positions,
        injected=injected,
    )


def _classes(table: Table, label: str | None, spec: DataSpec) -> tuple[np.ndarray, np.ndarray]:
    if label is None:
        if not spec.inject:
            raise LadError(
                "No column stands out as the label; choose one (label = ...), "
                "or generate anomalies (inject = 0.05)."
            )
        return np.zeros(len(table.frame), bool), np.ones(len(table.frame), bool)
    anomalous, labelled = anomaly_flags(table.frame[label], spec.normal, spec.anomalous)
    if not (labelled & ~anomalous).any():
        raise LadError(
            f"No row of {quote(label)} counts as normal; choose the normal classes or another label."
        )
    if not anomalous.any() and not spec.inject:
        raise LadError(
            f"There are no anomalies, as every labelled row of {quote(label)} counts as normal; "
            "choose other classes or another label, or generate anomalies (inject = 0.05)."
        )
    return anomalous, labelled


def is_ready(spec: DataSpec) -> bool:
    return bool(spec.scenario or (spec.dataset and catalogue.entry(spec.dataset).variant))


def source_name(spec: DataSpec) -> str:
    if spec.dataset:
        return catalogue.entry(spec.dataset).title
    names = [path.name for path in _paths(spec)] or ["Table"]
    return " + ".join(names) if len(names) <= 2 else f"{names[0]} + {len(names) - 1} more"


def fingerprint(spec: DataSpec) -> str:
    """A checksum of the data's content, whatever its files are called."""
    if spec.dataset and catalogue.entry(spec.dataset).offline:
        return _offline_checksum(spec.dataset)
    return digest([checksum(path) for path in _paths(spec)])


def frame_checksum(frame: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    return digest([list(frame.columns), hashlib.sha256(rows.tobytes()).hexdigest()])


@lru_cache
def _offline_checksum(name: str) -> str:
    return frame_checksum(offline_table(name, DataSpec()).frame)


def _paths(spec: DataSpec) -> list[Path]:
    if spec.dataset:
        return fetch(catalogue.entry(spec.dataset))
    return [Path(path) for path in ([spec.scenario] if spec.scenario else spec.files)]
