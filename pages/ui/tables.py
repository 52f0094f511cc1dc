"""Tables of results on a page."""

import pandas as pd
import streamlit as st

from lad_core.export import csv_bytes, latex
from lad_core.names import GLOSSARY
from lad_core.reporting.tables import DECIMALS, PERCENTAGES
from pages.ui.layout import download_row


def show_table(name: str, table: pd.DataFrame, how_to_read: str = "") -> None:
    shares = {title: PERCENTAGES[title] + 2 for title in table if title in PERCENTAGES}
    columns = {
        title: st.column_config.NumberColumn(
            format="percent" if title in shares else f"%.{DECIMALS.get(title, 3)}f",
            step=10 ** -shares[title] if title in shares else None,
            help=GLOSSARY.get(title) or GLOSSARY.get(title.split()[0]),
        )
        for title in table.select_dtypes(float)
    }
    st.dataframe(
        table.round(shares),  # or they are cut, not rounded
        hide_index=True,
        column_config=columns,
        placeholder="–",
        height="content" if len(table) <= 20 else 700,
        alt=name,
    )
    download_row(
        name, how_to_read, {"CSV": ("csv", lambda: csv_bytes(table)), "LaTeX": ("tex", lambda: latex(table))}
    )
