"""A table's cells as the text that people read, for every renderer alike."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pandas.api import types

from modeldsl.core import phrasing
from modeldsl.core.results import Table

_HEADINGS = {
    "std_error": "Std. error",
    "p_value": "p-value",
    "r2": "R²",
    "adjr2": "Adj. R²",
    "rmse": "RMSE",
    "aic": "AIC",
    "bic": "BIC",
    "gvif": "VIF",
    "cooks": "Cook's D",
    "std_residual": "Std. residual",
    "df_residual": "Res. df",
    "df": "df",
    "n": "n",
    "sd": "SD",
}
_TWO_PLACES = ("statistic", "aic", "bic", "gvif", "std_residual")


@dataclass(frozen=True)
class TextColumn:
    heading: str
    cells: list[str]
    is_numeric: bool


def text_columns(table: Table) -> list[TextColumn]:
    frame, columns = table.frame.head(table.most), []
    for name, values in frame.items():
        key = "" if table.is_data else str(name)
        heading = _HEADINGS.get(key) or key.replace("_", " ").capitalize() or str(name)
        heading = str(name) if table.keeps_names or not key else table.headings.get(key, heading)
        heading = phrasing.printable(heading)
        if not types.is_numeric_dtype(values) or types.is_bool_dtype(values):
            columns.append(TextColumn(heading, [_text(value) for value in values], False))
            continue
        cells = _number_cells(values.astype(float).tolist(), str(name), table)
        columns.append(TextColumn(heading, cells, True))
    return columns


def _number_cells(numbers: Sequence[float], name: str, table: Table) -> list[str]:
    if name in table.places:
        return _numbers(numbers, table.digits, table.places[name])
    key = "" if table.is_data else name
    if key == "p_value" and not any(value < 0 or value > 1 for value in numbers):
        return [phrasing.p_value(value) for value in numbers]
    key = "" if table.keeps_names else key  # a saved table may be the user's own
    if key == "share":
        return _each(numbers, "{:.1%}".format)
    if "ratio" in key.split("_"):
        return _each(numbers, _ratio)
    if table.by_row:
        return _each(numbers, phrasing.number)
    return _numbers(numbers, table.digits, 2 if key in _TWO_PLACES else None)


def _each(numbers: Sequence[float], written: Callable[[float], str]) -> list[str]:
    return ["" if math.isnan(value) else written(value) for value in numbers]


def _ratio(value: float) -> str:
    if value < 0:  # not of odds, rates or hazards
        return phrasing.number(value)
    return phrasing.ratio(value).replace("more than ", ">").replace("less than ", "<")


def rows_left_out(table: Table) -> str:
    hidden = len(table.frame) - table.most
    return (
        f"… and {phrasing.count(hidden, 'more row')}; `save` writes them all." if hidden > 0 else ""
    )


def _text(value: Any) -> str:
    if pd.isna(value):
        return ""
    return phrasing.printable(str(value).removesuffix(" 00:00:00"))


def _numbers(values: Sequence[float], digits: int, places: int | None) -> list[str]:
    """With the same decimal places throughout, as few as show every value fairly."""
    sizes = [abs(value) for value in values if math.isfinite(value) and value]
    largest = max(sizes, default=1.0)
    if places is None:
        fewest = phrasing.decimals(largest, digits)
        places = min(
            max(phrasing.decimals(min(sizes, default=1.0), digits - 1), fewest), fewest + 3
        )
        places = max(places, int(largest < 10_000))
        places = next((n for n in range(places) if all(round(v, n) == v for v in sizes)), places)
        smallest = 10.0 ** (1 - places) if any(round(v, places) != v for v in sizes) else 0
    else:
        smallest = 0

    def cell(value: float) -> str:
        if not math.isfinite(value):
            return "" if math.isnan(value) else phrasing.number(value)
        if value and (abs(value) < smallest or abs(value) >= 1e13 or places > 8):
            return f"{value:.{digits - 1 if places > 8 or abs(value) > 1 else 2}e}"
        return f"{value:z{',' * (largest >= 10_000)}.{places * (places <= 8)}f}"

    return list(map(cell, values))
