"""Tables of results on a page."""

import pandas as pd
import streamlit as st

from lad_core.export import csv_bytes, latex
from lad_core.names import GLOSSARY
from pages.ui.layout import download_row

_FORMATS = {"False alarms": "percent", "Gap closed": "percent", "Fit (s)": "%.2f", "Memory (MB)": "%.1f"}


def show_table(name: str, table: pd.DataFrame, how_to_read: str = "") -> None:
    columns = {
        title: st.column_config.NumberColumn(
            format=_FORMATS.get(title, "%.3f"),
            step=0.01 if _FORMATS.get(title) == "percent" else None,
            help=GLOSSARY.get(title) or GLOSSARY.get(title.split()[0]),
        )
        for title in table.select_dtypes(float)
    }
    percentages = {
        title: 2 for title in table if _FORMATS.get(title) == "percent"
    }  # or they are cut, not rounded
    st.dataframe(
        table.round(percentages),
        hide_index=True,
        column_config=columns,
        placeholder="–",
        height="content" if len(table) <= 20 else 700,
        alt=name,
    )
    download_row(
        name, how_to_read, {"CSV": ("csv", lambda: csv_bytes(table)), "LaTeX": ("tex", lambda: latex(table))}
    )
