"""Choose the data, see how it was read, and say what is normal."""

from pathlib import Path

import streamlit as st

from lad_core.data import catalogue, download
from lad_core.data.dataset import Dataset, is_ready, source_name
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.reading.table import Table
from pages.ui import data_files, session
from pages.ui.data_cache import cached_dataset, cached_table
from pages.ui.data_reading import reading_form
from pages.ui.data_roles import columns_form, label_form, time_form
from pages.ui.data_source import source_picker
from pages.ui.layout import header, next_step, showing_errors, worded
from pages.ui.text import plain

PREVIEW_ROWS, PREVIEW_COLUMNS = 100, 200
WHAT_WORKS = {
    "A labelled table": "One column marks the anomalies, with 0 and 1 or with class names. It is used to "
    "measure the detectors; they never see it.",
    "A table without labels": "With a time column, you see the alarms along it. Anomalies can also be "
    "generated from your own rows; every result then says so.",
    "A ready scenario": "A table with label, concept_id, "
    "concept_name and split is recognised and used as it is.",
}


def summary(spec: DataSpec) -> Dataset | None:
    """The name and the main figures, or what stands in the way of going on."""
    top = st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center")
    top.subheader(plain(source_name(spec)), anchor=False, width="content")
    try:
        dataset = cached_dataset(spec)
    except LadError as error:
        st.warning(worded(error), icon=":material/help:")
        return None
    with top:
        if not dataset.has_anomalies:  # a scenario needs some, a backtest none
            next_step("experiment", "Next: choose detectors")
        else:
            next_step("scenario", "Next: see the scenario" if is_ready(spec) else "Next: build a scenario")
    anomalies = int(dataset.anomalous.sum())
    with st.container(horizontal=True):
        st.metric("Rows", f"{len(dataset.frame):,}", border=True)
        st.metric("Features", f"{len(dataset.features):,}", border=True)
        if dataset.label or dataset.has_anomalies:
            st.metric("Normal rows", f"{len(dataset.frame) - anomalies:,}", border=True)
            st.metric("Anomalies", f"{anomalies:,}", border=True)
        else:
            st.metric("Labels", "None", border=True)
    if dataset.generated:
        st.caption(f":material/auto_awesome: {plain(dataset.generated)}")
    return dataset


def ready_notice(spec: DataSpec) -> None:
    st.markdown("This is a ready scenario: its features, concepts and split are used as they are.")
    if spec.scenario and st.button("Use it as a plain table instead"):
        session.update("data", files=[spec.scenario], scenario=None)
        st.rerun()


def health(dataset: Dataset | None) -> None:
    if dataset is None:
        st.caption("It runs once the label and the normal classes are settled.")
    elif not dataset.findings:
        st.markdown(":green[:material/check_circle:] No missing values, repeats or suspicious columns.")
    else:
        icons = {True: ":orange[:material/warning:]", False: ":gray[:material/info:]"}
        with st.container(height=300 if len(dataset.findings) > 5 else "content", border=False, gap="xsmall"):
            for finding in sorted(dataset.findings, key=lambda finding: not finding.warning)[:50]:
                st.markdown(f"{icons[finding.warning]} {plain(finding.text)}")


def preview(spec: DataSpec, table: Table) -> None:
    readings = dict.fromkeys(source.reading.describe() for source in table.sources)
    if not spec.dataset:
        with st.expander(f"Read as: {plain('; '.join(readings))}", icon=":material/tune:"):
            reading_form(session.table("data"), table.sources[0].reading.sheets, data_files.use)
    rows = table.frame.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    # A category column would carry all of its categories to the browser.
    rows = rows.astype(dict.fromkeys(rows.select_dtypes("category"), "str"))
    st.dataframe(
        rows, hide_index=True, height=min(320, 37 + 35 * len(rows)), placeholder="", alt="The first rows"
    )


def what_works() -> None:
    for column, (title, text) in zip(st.columns(3, border=True), WHAT_WORKS.items(), strict=True):
        column.markdown(f"**{title}**")
        column.caption(text)


def details(spec: DataSpec, table: Table) -> None:
    dataset = summary(spec)
    left, right = st.columns(2)
    with left, st.card("Label", icon=":material/label:"):
        if is_ready(spec):
            ready_notice(spec)
        else:
            label_form(table, spec)
    if not is_ready(spec):
        with left, st.card("Order in time", icon=":material/schedule:"):
            time_form(table, spec, dataset)
    with right, st.card("Health check", icon=":material/health_and_safety:"):
        health(dataset)
    with st.card("First rows", icon=":material/table:"):
        preview(spec, table)
    with st.card("Columns", icon=":material/view_column:"):
        columns_form(table, spec, dataset, editable=not is_ready(spec))


header("Data", "Bring a table with one row per observation, or start from a data set.")
source_picker()
spec = DataSpec.parse(session.table("data"), "[data]")
if spec.files or spec.scenario or (spec.dataset and download.is_available(catalogue.entry(spec.dataset))):
    table = None
    with showing_errors():
        table = cached_table(spec)
    if table:
        details(spec, table)
    elif all(Path(name).exists() for name in data_files.in_use()):
        reading_form(session.table("data"), [], data_files.use)
else:
    what_works()
