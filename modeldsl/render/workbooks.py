"""A table as an .xlsx workbook.

openpyxl makes the workbook around the rows. The rows are spelt by Arrow, a column at a time, since
openpyxl takes some microseconds for each cell, and rounds numbers to 16 digits.
"""

from __future__ import annotations

import datetime
import io
import re
import zipfile
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl import Workbook
from openpyxl.utils import get_column_letter

from modeldsl.core import progress
from modeldsl.core.errors import ScriptError

_MOST_ROWS, _MOST_COLUMNS, _MOST_TEXT = 1_048_575, 16_384, 32_767
_BATCH_CELLS = 1 << 19
_SHEET = "xl/worksheets/sheet1.xml"
_DAY_ZERO = pd.Timestamp("1899-12-30")
# What XML cannot hold is written _x0001_, so text of that form has its own _ written so.
_UNWRITABLE = re.compile("[\0-\b\v-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def workbook(table: pd.DataFrame) -> bytes:
    if len(table) > _MOST_ROWS or table.shape[1] > _MOST_COLUMNS:
        raise ScriptError(
            f"A sheet holds up to {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns.",
            "Save it as .csv or .parquet.",
        )
    book, empty, full = Workbook(write_only=True), io.BytesIO(), io.BytesIO()
    book.create_sheet("Table").append([datetime.datetime(2000, 1, 1)])  # style 1 is then a date's
    book.save(empty)
    packing: dict[str, Any] = {"compression": zipfile.ZIP_DEFLATED, "compresslevel": 1}
    with zipfile.ZipFile(empty) as parts, zipfile.ZipFile(full, "w", **packing) as archive:
        for name in parts.namelist():
            if name != _SHEET:
                archive.writestr(name, parts.read(name))
        before, after = re.split(rb"<row .*</row>", parts.read(_SHEET))
        with archive.open(_SHEET, "w", force_zip64=table.size > 2e7) as sheet:
            sheet.write(before + _rows(pd.DataFrame([list(map(str, table.columns))]), 1))
            batch = max(_BATCH_CELLS // max(table.shape[1], 1), 200)
            for start in range(0, len(table), batch):
                progress.report(f"writing row {start + 1:,} of {len(table):,}")
                sheet.write(_rows(table.iloc[start : start + batch], start + 2))
            sheet.write(after)
    return full.getvalue()


def _joined(*parts: Any) -> Any:
    return pc.binary_join_element_wise(*parts, "")


def _rows(table: pd.DataFrame, first: int) -> bytes:
    numbers = pa.array(np.arange(first, first + len(table))).cast(pa.string())
    cells = [
        _joined(f'<c r="{get_column_letter(place)}', numbers, '"', _contents(values), "</c>")
        for place, (_, values) in enumerate(table.items(), 1)
    ]
    rows = _joined('<row r="', numbers, '">', *(each.fill_null("") for each in cells), "</row>")
    return "".join(rows.to_pylist()).encode()


def _contents(values: pd.Series) -> Any:
    """For each cell, the rest of its opening tag and its value; null for a gap."""
    if values.dtype.kind == "M":
        days = (values.dt.tz_localize(None) - _DAY_ZERO) / pd.Timedelta(days=1)
        is_early = values.dt.year <= 1900  # before Excel's calendar
        dated = _joined(' s="1"', _contents(days))
        return pc.if_else(
            is_early.to_numpy(), _contents(values.astype(object).where(is_early)), dated
        )
    if values.dtype.kind in "fiu":
        numbers = pa.array(values.to_numpy(float, na_value=np.nan), from_pandas=True)
        plain = _joined("><v>", (text := numbers.cast(pa.string())), "</v>")
        return pc.if_else(
            pc.is_finite(numbers), plain, _joined(' t="inlineStr"><is><t>', text, "</t></is>")
        )
    codes, distinct = pd.factorize(values)
    return pa.array(list(map(_content, distinct)), pa.string()).take(
        pa.array(codes, mask=codes < 0)
    )


def _content(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return f' t="b"><v>{int(value)}</v>'
    if isinstance(value, int | float) and np.isfinite(value):
        return f"><v>{value}</v>"
    if len(text := str(value)) > _MOST_TEXT:
        raise ScriptError(f"A cell holds up to {_MOST_TEXT:,} characters.", "Save it as .csv.")
    text = escape(_UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
    return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is>'  # never a formula
