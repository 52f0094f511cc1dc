"""Tables as files. Users' text stays text in every one."""

import re
from typing import Any

import pandas as pd

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "−": "$-$",
}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


def csv_bytes(table: pd.DataFrame, header: bool = True) -> bytes:
    """CSV in which no cell runs as a formula when a spreadsheet opens it."""
    safe = table.copy(deep=False)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, table.iloc[:, position].astype("category").map(_inert))
    return safe.rename(columns=_inert).to_csv(index=False, header=header, lineterminator="\n").encode()


def _inert(value: Any) -> Any:
    is_formula = isinstance(value, str) and re.match(r"\s*(?:[=@]|[+-](?![\d.]*$))|[\t\r]", value)
    return f"'{value}" if is_formula else value


def latex(table: pd.DataFrame) -> str:
    """A tabular that needs no package."""

    def line(cells: Any) -> str:
        texts = ("--" if pd.isna(c) else f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells)
        return " & ".join(" ".join(text.split()).translate(str.maketrans(_LATEX)) for text in texts) + r" \\"

    alignment = "".join("r" if dtype.kind in "iuf" else "l" for dtype in table.dtypes)
    body = [line(row) for row in table.itertuples(index=False)]
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", line(table.columns), r"\hline"]
    return "\n".join([*head, *body, r"\hline", r"\end{tabular}", ""])
