"""The regression table of a paper, as a document."""

from __future__ import annotations

import re
from collections.abc import Sequence

import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.results import Paragraph, Table
from modeldsl.render import documents
from modeldsl.render.latex import latex_text

PAPER_FORMATS = (".md", ".html", ".tex")
_COLUMN = r"c@{\hspace{2em}}"  # with room for the stars


def paper_bytes(table: pd.DataFrame, suffix: str) -> bytes:
    """`attrs` has the table's `legend` and `footnote`, and the number of rows in its `body`."""
    items: list[documents.Item] = [
        Table(table, most=len(table), keeps_names=True),
        Paragraph(_legend(table)),
    ]
    if suffix == ".tex":
        return _latex(table).encode(errors="replace")
    text = documents.markdown(items) if suffix == ".md" else documents.html_page("Models", [items])
    return text.encode(errors="replace")


def _legend(table: pd.DataFrame) -> str:
    return f"{table.attrs['legend']} {table.attrs['footnote']}".rstrip()


def _latex(table: pd.DataFrame) -> str:
    def text(cell: str) -> str:
        return latex_text(phrasing.printable(cell))

    def figure(cell: str) -> str:
        """With true minus signs, and stars that leave it centred."""
        number = cell.rstrip("*")
        stars = rf"\rlap{{$^{{{cell[len(number) :]}}}$}}" if number != cell else ""
        return re.sub(r"(?:^|(?<=[}e])|(?<=, ))-(?=\d)", "$-$", text(number)) + stars

    def line(cells: Sequence[str], are_figures: bool) -> str:
        first, *others = cells
        return " & ".join([text(first), *map(figure if are_figures else text, others)]) + r" \\"

    rows, body, rule = table.to_numpy().tolist(), table.attrs["body"], r"\hline"
    legend = re.split(r"(?<=\.) ", _legend(table))
    lines = [
        rf"\begin{{tabular}}{{l{_COLUMN * (len(table.columns) - 1)}}}",
        *(rule, line(list(table.columns), False), rule),
        *(line(row, True) for row in rows[:body]),
        rule,
        *(line(row, True) for row in rows[body:]),
        rule,
        *(
            rf"\multicolumn{{{len(table.columns)}}}{{l}}{{\footnotesize {text(part)}}} \\"
            for part in legend
        ),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
