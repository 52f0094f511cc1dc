"""The Data page's forms for the label, the normal classes and each column's role."""

from contextlib import suppress
from typing import get_args

import pandas as pd
import streamlit as st

from lad_core.data.dataset import Dataset
from lad_core.data.labels import EMPTY, classes_of, gaps_in_labels, normal_classes
from lad_core.data.roles import with_defaults
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.phrases import count
from lad_core.reading.options import Kind
from lad_core.reading.table import Table
from pages.ui import session
from pages.ui.cache import cached
from pages.ui.forms import bound

GAPS = "(empty, among labels)"


@cached(16)
def _gaps(table: Table, label: str) -> int:
    return int(gaps_in_labels(table, label).sum())


@cached(16)
def _settled(table: Table, spec: DataSpec) -> tuple[DataSpec, pd.Series | None]:
    """The spec with its label named, and the label's rows per class."""
    spec = with_defaults(table, spec)
    return spec, None if spec.label is None else classes_of(table.frame[spec.label]).value_counts()


def label_form(table: Table, spec: DataSpec) -> None:
    def choose_label(name: str | None) -> None:
        session.update("data", label=name, normal=None, anomalous=None, inject=None)

    try:
        spec, sizes = _settled(table, spec)
    except LadError:  # shown beside the form, which must stay to let the user put it right
        sizes = None
    names = list(table.frame.columns)
    with st.container(horizontal=True):
        if not spec.inject or spec.label is not None:
            bound(
                st.selectbox,
                "data-label",
                spec.label if spec.label in names else None,
                choose_label,
                "Label column",
                names,
                index=None,
                placeholder="Choose the column that marks anomalies",
            )
        if sizes is not None:
            normal = _normal_form(spec, sizes)
    if sizes is not None:
        gaps = _gaps(table, str(spec.label)) if EMPTY in sizes.index and normal != [EMPTY] else 0
        if gaps:
            sizes = pd.Series(dict(sizes) | {EMPTY: sizes[EMPTY] - gaps, GAPS: gaps})
        _class_balance(sizes, normal)
        if EMPTY in sizes.index:
            _unlabelled_form(
                normal, int(sizes[EMPTY]), "in files without labels" if gaps else "without a label"
            )
    _inject_form(spec)


def _normal_form(spec: DataSpec, sizes: pd.Series) -> list[str]:
    try:
        normal = normal_classes(sizes.index.to_series(name=spec.label), spec.normal, spec.anomalous)
    except LadError:
        normal = []
    return bound(
        st.multiselect,
        "data-normal",
        normal,
        lambda new: session.update("data", normal=new, anomalous=None),
        "Normal classes",
        list(sizes.index),
        format_func=_class_title,
        placeholder="Which are normal?",
        help="Every other class counts as an anomaly.",
    )


def _unlabelled_form(normal: list[str], rows: int, which: str) -> None:
    def switch(on: bool) -> None:
        others = [name for name in normal if name != EMPTY]
        session.update("data", normal=[*others, EMPTY] if on else others or None, anomalous=None)

    title = f"Count the {count(rows, 'row')} {which} as normal"
    bound(st.toggle, "data-unlabelled", EMPTY in normal, switch, title)


def _class_title(name: str) -> str:
    return "(empty)" if name == EMPTY else name


def _class_balance(sizes: pd.Series, normal: list[str]) -> None:
    def meaning(name: str) -> str:
        if name in normal:
            return "normal"
        return "left out" if name in (EMPTY, GAPS) else "anomaly" if normal else "?"

    names = list(sizes.index)
    balance = {
        "Class": [*map(_class_title, names)],
        "Counts as": [*map(meaning, names)],
        "Rows": sizes.to_numpy(),
        "Share": sizes.to_numpy() / sizes.sum(),
    }
    columns = {
        "Rows": st.column_config.NumberColumn(format="localized"),
        "Share": st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1, width=110),
    }
    height = 37 + 35 * min(len(names), 5)
    st.dataframe(balance, column_config=columns, hide_index=True, height=height, alt="Rows in each class")


def _inject_form(spec: DataSpec) -> None:
    def switch(on: bool) -> None:
        session.update("data", inject=0.05 if on else None, label=None, normal=None, anomalous=None)

    bound(
        st.toggle,
        "data-inject",
        bool(spec.inject),
        switch,
        "No labels: generate anomalies",
        help="All rows count as normal, and damaged copies of some are added. Every result says so.",
    )
    if spec.inject:
        bound(
            st.slider,
            "data-inject-share",
            max(1, round(100 * spec.inject)),
            lambda percent: session.update("data", inject=percent / 100),
            "Anomalies per 100 normal rows",
            1,
            50,
        )


def time_form(table: Table, spec: DataSpec, dataset: Dataset | None) -> None:
    def pick(role: str, names: list[str], none: str, found: str | None, help: str) -> None:
        given = getattr(spec, role)
        with suppress(LadError):  # a name that is not in the table is refused above the form
            given = given if given is None or given is False else table.column(given)
        bound(
            st.selectbox,
            f"data-{role}",
            given,
            lambda new: session.update("data", **{role: new}),
            role.capitalize(),
            list(dict.fromkeys([False, *names, given if given is not None else False])),
            index=None,
            format_func=lambda name: none if name is False else str(name),
            placeholder=f"Automatic: {found or none.lower()}" if dataset and given is None else "Automatic",
            help=help,
        )

    time, series, label = (dataset.time, dataset.series, dataset.label) if dataset else (None, None, None)
    times, numbers, categories = (
        [column.name for column in table.columns if column.kind == kind and column.name != label]
        for kind in ("time", "number", "category")
    )
    with st.container(horizontal=True):
        pick(
            "time",
            times + numbers,
            "No time",
            time,
            "Dates, Unix times or step numbers. With a time, the detectors are also tested in its order.",
        )
        pick(
            "series",
            [name for name in categories + numbers if name != time],
            "One series",
            series,
            "The column that tells machines or files apart. Each of its values is followed on its own.",
        )


def columns_form(table: Table, spec: DataSpec, dataset: Dataset | None, editable: bool) -> None:
    left_out = dataset.left_out if dataset else {}
    label = dataset.label if dataset else None
    if editable:
        left, right = st.columns(2)
        with left:
            _ignore_form(table, spec, dataset)
        with right:
            _kind_form(table, spec)

    def role(name: str) -> str:
        if dataset and name in (dataset.time, dataset.series) and name in left_out:
            return "Time" if name == dataset.time else "Series"
        if name in left_out:
            return f"Not a feature: {left_out[name]}"
        return "Label" if name == label else "Feature" if dataset else ""

    rows = [(c.name, c.kind, role(c.name), c.missing, c.mean) for c in table.columns]
    st.dataframe(
        pd.DataFrame(rows, columns=["Column", "Kind", "Role", "Missing", "Mean"]),
        column_config={"Mean": st.column_config.NumberColumn(format="localized")},
        hide_index=True,
        placeholder="",
        alt="Each column's kind and role",
    )


def _ignore_form(table: Table, spec: DataSpec, dataset: Dataset | None) -> None:
    label = dataset.label if dataset else None
    names = [
        c.name for c in table.columns if c.kind != "time" and c.missing < len(table.frame) and c.name != label
    ]
    shown = [name for name in (dataset.left_out if dataset else spec.ignore) if name in names]

    def save(chosen: list[str]) -> None:
        ignored = {table.column(key) for key in spec.ignore} if dataset else set(shown)
        kept = {table.column(key) for key in spec.keep} if dataset else set()
        session.update(
            "data",
            ignore=[name for name in chosen if name in ignored or name not in shown] or None,
            keep=sorted((kept | set(shown)) - set(chosen)) or None,
        )

    bound(
        st.multiselect,
        "data-ignore",
        shown,
        save,
        "Ignored columns",
        names,
        placeholder="None",
        help="Detectors do not see these. Remove one to make it a feature. Times are never features.",
    )


def _kind_form(table: Table, spec: DataSpec) -> None:
    kinds = {column.name: column.kind for column in table.columns if column.name not in table.added}
    with st.container(horizontal=True):
        name = st.selectbox(
            "Change a column's kind", list(kinds), index=None, placeholder="Column", key="data-column"
        )
        if name:
            bound(
                st.selectbox,
                "data-kind",
                kinds[name],
                lambda kind: session.update("data", kinds=spec.kinds | {name: kind}),
                "Read it as",
                get_args(Kind),
            )
