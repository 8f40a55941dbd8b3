"""A DataFrame's columns, and Python's values, as cells."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.io.grid import EXACT_WHOLES, Cells, Grid, text_cells


def frame_grid(frame: pd.DataFrame, copy: bool = False) -> Grid:
    if any(name is not None for name in frame.index.names):  # a named index is data
        frame = frame.reset_index(allow_duplicates=True)
    names = [
        " ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns.tolist()
    ]
    is_float = (frame.dtypes == np.float64).to_numpy()
    # For a wide table, a Series for each column costs more than one copy of them all.
    if is_float.sum() > len(frame):
        floats = iter(np.array(frame.loc[:, is_float].to_numpy().T, order="C"))
        others = (_series_cells(series, copy) for _, series in frame.loc[:, ~is_float].items())
        cells = [Column(next(floats)) if plain else next(others) for plain in is_float]
    else:
        cells = [_series_cells(series, copy) for _, series in frame.items()]
    if not types.is_integer_dtype(frame.index):
        names, cells = ["", *names], [text_cells([str(label) for label in frame.index]), *cells]
    return Grid(names, cells)


def _series_cells(series: pd.Series, copy: bool) -> Cells:
    if (kind := series.dtype.kind) in "fiu":
        is_plain = isinstance(series.dtype, np.dtype)
        wanted = None if kind == "f" else float
        values = series.to_numpy() if is_plain else series.to_numpy(wanted, na_value=np.nan)
        if kind != "f" and (np.abs(values, dtype=float) >= EXACT_WHOLES).any():  # perhaps codes
            return text_cells(series.astype("string")).fill_null("")
        if kind == "f" and values.itemsize < 8:  # the 0.2 that was meant, not 0.2000000030
            short = values.astype(str) if values.itemsize == 2 else values
            values = pa.array(short).cast(pa.string()).cast(pa.float64()).to_numpy()
        return Column(np.array(values, float) if copy else np.ascontiguousarray(values, float))
    if isinstance(series.dtype, pd.CategoricalDtype):
        labels = [
            phrasing.exact(x) if isinstance(x, float) else str(x) for x in series.cat.categories
        ]
        if set(labels) <= {"True", "False"}:
            labels = [label.lower() for label in labels]
        column = Column(series.cat.codes.to_numpy(np.int32), tuple(labels), series.cat.ordered)
        return column.with_levels(list(dict.fromkeys(labels)))
    if kind == "b":
        return Column.of_truth(series.fillna(False).to_numpy(bool), series.isna().to_numpy())
    if types.is_datetime64_any_dtype(series):
        return Column(pd.DatetimeIndex(series).tz_localize(None).to_numpy("M8[s]"))
    if kind == "m":
        return Column((series / pd.Timedelta(days=1)).to_numpy(float))
    if isinstance(series.dtype, pd.StringDtype):
        return text_cells(series).fill_null("")
    return mixed_cells(["" if gap else value for value, gap in zip(series, series.isna())])


def mixed_cells(values: Sequence[Any]) -> Cells:
    """Python values as numbers if they all are, or else as text to be typed like any other."""
    present = [value for value in values if type(value) is not str or value]
    if present and all(
        type(v) is float or (type(v) is int and abs(v) < EXACT_WHOLES) for v in present
    ):
        return Column(np.array([None if value == "" else value for value in values], float))
    return text_cells([cell_text(value) for value in values])


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        # A stored 1.234 must not be taken for a thousands mark, so it gets one more digit.
        return re.sub(r"^-?[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", phrasing.exact(value))
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    return str(value.tolist() if isinstance(value, np.ndarray) else value).strip()
