"""Data sets as pandas DataFrames, for result tables and files."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.core.columns import Column
from modeldsl.data.dataset import ROW_NAMES, Dataset
from modeldsl.data.names import unused_name


def to_array(column: Column) -> Any:
    if column.levels is not None:
        return pd.Categorical.from_codes(column.values, list(column.levels), column.ordered)
    return column.values


def to_frame(data: Dataset, first: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """The data's columns after the `first` ones, which keep their names if there is a clash."""
    table = dict(first or {})
    if data.labels is not None:
        table[unused_name(ROW_NAMES, {*table, *data.columns})] = to_array(data.labels)
    for name, column in data.columns.items():
        own = unused_name(name, {*table, *data.columns}) if name in table else name
        table[own] = to_array(column)
    return pd.DataFrame(table, index=pd.RangeIndex(len(data)))


def row_table(data: Dataset, values: Mapping[str, Any]) -> pd.DataFrame:
    return to_frame(data, {"row": np.array(data.rows), **values})
