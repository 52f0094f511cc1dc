"""Overruling how files are read."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from pages.ui.forms import bound

_CHOICES: dict[str, tuple[str, dict[Any, str]]] = {
    "separator": ("Separator", {",": "Comma", ";": "Semicolon", "\t": "Tab", " ": "Spaces", "|": "Bar"}),
    "decimal": ("Decimal mark", {".": "Point (1.5)", ",": "Comma (1,5)"}),
    "day_first": ("Dates", {True: "Day first (31/01)", False: "Month first (01/31)"}),
    "encoding": (
        "Encoding",
        {"utf_8": "UTF-8", "cp1252": "Western", "cp1250": "Central European", "cp1251": "Cyrillic"}
        | {"gb18030": "Chinese", "cp932": "Japanese", "cp949": "Korean", "utf_16_le": "UTF-16"},
    ),
}


def reading_form(
    data: dict[str, Any], sheets: list[str], use: Callable[[dict[str, Any]], None], pending: bool = False
) -> None:
    """`use` is given the changed `[data]`. `pending` is for files that are not in the draft yet."""

    def save(name: str, value: Any) -> None:
        use({key: v for key, v in (data | {name: value}).items() if v is not None})

    choices = {"sheet": ("Sheet", {name: name for name in sheets})} if len(sheets) > 1 else {}
    with st.grid(3, min_column_width=170):
        for name, (title, shown) in (choices | _CHOICES).items():
            shown = {data[name]: str(data[name])} | shown if name in data else shown
            bound(
                st.selectbox,
                f"data-{name}-{pending}",
                data.get(name),
                partial(save, name),
                title,
                list(shown),
                index=None,
                format_func=shown.get,
                placeholder="Automatic",
            )
        bound(
            st.number_input,
            f"data-header-{pending}",
            data.get("header_row"),
            partial(save, "header_row"),
            "Header row",
            min_value=0,
            value=None,
            placeholder="Automatic",
            help="From 1; 0 for none.",
        )
    if data.get("kinds"):
        st.button(
            "Undo the changes of kind", on_click=save, args=("kinds", None), key=f"data-kinds-{pending}"
        )
