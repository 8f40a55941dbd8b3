"""Reads DataFrames, and the formats that state their columns' types."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.numerals import as_float
from modeldsl.core.results import Notes
from modeldsl.io.grid import Cells, Grid, Options, text_cells
from modeldsl.io.spreadsheets import mixed_cells


def frame_grid(frame: pd.DataFrame, copy: bool = False) -> Grid:
    if any(name is not None for name in frame.index.names):  # a named index is data
        frame = frame.reset_index(allow_duplicates=True)
    names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
    cells = [_series_cells(series, copy) for _, series in frame.items()]
    if not types.is_integer_dtype(frame.index):
        labels = text_cells([str(label) for label in frame.index])
        names, cells = ["", *names], [labels, *cells]
    return Grid(names, cells, by_hand=False)


def _series_cells(series: pd.Series, copy: bool) -> Cells:
    if types.is_bool_dtype(series) and not isinstance(series.dtype, pd.CategoricalDtype):
        return Column.of_truth(series.fillna(False).to_numpy(bool), series.isna().to_numpy())
    if isinstance(series.dtype, pd.CategoricalDtype):
        labels = [
            phrasing.exact(label) if isinstance(label, float) else str(label)
            for label in series.cat.categories
        ]
        if set(labels) <= {"True", "False"}:
            labels = [label.lower() for label in labels]
        column = Column(series.cat.codes.to_numpy(np.int32), tuple(labels), series.cat.ordered)
        return column.with_levels(list(dict.fromkeys(labels)))
    if types.is_datetime64_any_dtype(series):
        return Column(series.dt.tz_localize(None).to_numpy("M8[s]"))
    if types.is_timedelta64_dtype(series):
        return Column((series / pd.Timedelta(days=1)).to_numpy(float))
    if types.is_integer_dtype(series) and (series > 2**53).any():  # perhaps identifiers
        return text_cells(series.astype("string")).fill_null("")
    if types.is_any_real_numeric_dtype(series):
        is_plain = isinstance(series.dtype, np.dtype)
        values = series.to_numpy() if is_plain else series.to_numpy(float, na_value=np.nan)
        return Column(np.array(values, float) if copy else np.ascontiguousarray(values, float))
    if isinstance(series.dtype, pd.StringDtype):
        return text_cells(series).fill_null("")
    return mixed_cells([None if gap else value for value, gap in zip(series, series.isna())])


def read_parquet(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    return frame_grid(pd.read_parquet(path))


def read_stata(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    with pd.read_stata(path, iterator=True, convert_categoricals=False) as reader:
        frame, label_sets = reader.read(), reader.value_labels()
        # pandas keeps private which set of labels each column uses.
        labels = {name: label_sets.get(used) for name, used in zip(frame, reader._lbllist)}
    return _labelled_grid(frame, labels, options, notes)


def read_spss(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    frame, about = extra("pyreadstat", "spss").read_sav(str(path))
    return _labelled_grid(frame, about.variable_value_labels, options, notes)


def _labelled_grid(
    frame: pd.DataFrame, labels: dict[str, Any], options: Options, notes: Notes
) -> Grid:
    gaps = [as_float(mark) for mark in options.missing or ()]
    for name, meaning in labels.items():
        frame[name] = labelled(frame[name].mask(frame[name].isin(gaps)), meaning or {})
        used = frame[name][frame[name].isin(list(meaning or ()))]
        if types.is_numeric_dtype(used) and len(used):
            some = (f"{phrasing.exact(code)} ({meaning[code]})" for code in sorted(used.unique()))
            notes.say(
                f"`{name}` stays a number, as only some of its values have labels: "
                f"{phrasing.listing(some, 4)}. Use `missing` for any that marks a gap."
            )
    return frame_grid(frame)


def labelled(codes: pd.Series, meaning: Mapping[Any, str]) -> pd.Series:
    """Codes become a category, in the codes' order, if every one of them has a label."""
    used = sorted(codes.dropna().unique()) if meaning else []
    if not used or not all(code in meaning for code in used):
        return codes
    levels = list(dict.fromkeys(meaning[code] for code in used))
    return codes.map(meaning).astype(pd.CategoricalDtype(levels))


def extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise ScriptError(
            f"Reading this format needs the package {module}, which is not installed.",
            f'Run `pip install {module}`, or install modeldsl with its extra: `".[{extra}]"`.',
        ) from None
