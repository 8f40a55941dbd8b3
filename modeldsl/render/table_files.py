"""A table in each format that `save` writes. In all of them, text stays text."""

from __future__ import annotations

import io
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from modeldsl.core.results import Table
from modeldsl.render import documents, json_lines
from modeldsl.render.latex import latex_table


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
        ".tex": lambda: latex_table(shown),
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
    from modeldsl.render.workbooks import workbook

    return workbook(_without_blank_rows(table))
