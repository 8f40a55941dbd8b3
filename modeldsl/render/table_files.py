"""A table in each format that `save` writes. In all of them, text stays text."""

from __future__ import annotations

import io
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Table
from modeldsl.render import documents, json_lines
from modeldsl.render.cells import text_columns

_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_TEXT = 1_048_575, 16_384, 32_767
_LATEX = str.maketrans(
    {
        **{char: "\\" + char for char in "&%$#_{}"},
        **{char: "{" + char + "}" for char in "[]*"},  # after a row's end, these would be options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def table_bytes(table: pd.DataFrame, suffix: str) -> bytes:
    shown = Table(table, most=len(table), digits=6, keeps_names=True)
    writers: dict[str, Callable[[], bytes | str]] = {
        ".csv": lambda: _delimited(table, ","),
        ".tsv": lambda: _delimited(table, "\t"),
        ".xlsx": lambda: _workbook(table),
        ".parquet": lambda: table.to_parquet(index=False),
        ".json": lambda: json_lines.records(table) + "\n",
        ".md": lambda: documents.markdown_table(shown) + "\n",
        ".html": lambda: documents.html_page("Table", [[shown]]),
        ".tex": lambda: _latex(shown),
    }
    content = writers[suffix]()
    return content.encode(errors="replace") if isinstance(content, str) else content


def _guarded(text: str) -> str:
    """A spreadsheet would run text that starts like a formula. `load` takes the apostrophe off."""
    return "'" + text if re.match(r"'*[-=+@\t\r]", text) else text


def _with_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    columns = {}
    for name, values in table.items():
        if values.dtype.kind not in "fiubM":
            codes, distinct = pd.factorize(values)
            values = np.array([*(change(str(text)) for text in distinct), None], object)[codes]
        columns[change(str(name))] = values
    return pd.DataFrame(columns)


def _without_blank_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Readers skip a blank row, so a row of gaps spells out its first."""
    if not (blank := table.isna().all(axis=1)).any():
        return table
    first = table.iloc[:, 0]
    return table.assign(
        **{str(first.name): first.astype(str).where(first.notna(), None).mask(blank, "NA")}
    )


def _delimited(table: pd.DataFrame, separator: str) -> bytes:
    import pyarrow as pa
    import pyarrow.csv

    table = _without_blank_rows(_with_text(table, _guarded))
    for name in table.select_dtypes("datetime"):
        table[name] = table[name].astype(str).where(table[name].notna(), None)
    buffer = io.BytesIO()
    options = pyarrow.csv.WriteOptions(delimiter=separator)
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), buffer, options)
    return buffer.getvalue()


def _workbook(table: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(table) > _EXCEL_ROWS or table.shape[1] > _EXCEL_COLUMNS:
        raise ScriptError(
            f"A sheet holds up to {_EXCEL_ROWS:,} rows and {_EXCEL_COLUMNS:,} columns.",
            "Save it as .csv or .parquet.",
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Table")

    def cell(value: object) -> object:
        if isinstance(value, pd.Timestamp) and value.year <= 1900:  # before Excel's calendar
            value = value.isoformat()
        if isinstance(value, float) and np.isfinite(value):
            exact = WriteOnlyCell(sheet, repr(value))  # openpyxl would round to 16 digits
            exact.data_type = "n"
            return exact
        if pd.isna(value) or not isinstance(value, str | float):
            return None if pd.isna(value) else value
        if len(str(value)) > _EXCEL_TEXT:
            raise ScriptError(f"A cell holds up to {_EXCEL_TEXT:,} characters.", "Save it as .csv.")
        text = WriteOnlyCell(
            sheet, re.sub(r"[\0-\b\v\f\x0e-\x1f]", lambda c: phrasing.printable(c[0]), str(value))
        )
        text.data_type = "s"  # never a formula
        return text

    for row in (table.columns, *_without_blank_rows(table).itertuples(index=False)):
        sheet.append(list(map(cell, row)))
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _latex(table: Table) -> str:
    columns = text_columns(table)
    rows = zip(*([column.heading, *column.cells] for column in columns))
    heading, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in rows)
    shape = "".join("r" if column.is_numeric else "l" for column in columns)
    lines = [
        rf"\begin{{tabular}}{{{shape}}}",
        r"\hline",
        heading,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
