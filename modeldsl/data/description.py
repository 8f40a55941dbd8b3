"""Summaries of columns, before any model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.core.columns import Column, Floats, Positions
from modeldsl.linalg.arrays import (
    grouped,
)

_NUMBER_FIGURES = ("n", "missing", "mean", "sd", "min", "q1", "median", "q3", "max")


def describe(columns: Mapping[str, Column], by: Column | None) -> dict[str, pd.DataFrame]:
    rows: dict[str, list[dict[str, Any]]] = {"number": [], "category": [], "date": []}
    groups = list(_groups(by))
    for name, column in columns.items():
        summarise = {"number": _of_numbers, "category": _of_levels, "date": _of_dates}[column.kind]
        for group, positions in groups:
            start = {"column": name} | ({} if group is None else {"group": group})
            rows[column.kind] += [start | row for row in summarise(column.take(positions))]
    first = ["column", *(["group"] if by is not None else [])]
    tables = {
        "numbers": pd.DataFrame(rows["number"], columns=[*first, *_NUMBER_FIGURES]),
        "categories": pd.DataFrame(rows["category"], columns=[*first, "level", "count", "share"]),
    }
    return tables | ({"dates": pd.DataFrame(rows["date"])} if rows["date"] else {})


def _groups(by: Column | None) -> Iterator[tuple[str | None, Positions | slice]]:
    if by is None:
        yield None, slice(None)
        return
    for positions in sorted(grouped(by.values), key=lambda part: by.values[part[0]] < 0):
        yield by.text_at(positions[0]), positions


def _of_numbers(column: Column) -> Iterator[dict[str, Any]]:
    values = np.sort(column.values)
    values = values[: np.searchsorted(values, np.nan)]
    figures = [len(values), len(column) - len(values)]
    if len(values):
        places = np.linspace(0, len(values) - 1, 5)
        below, above = values[np.floor(places).astype(int)], values[np.ceil(places).astype(int)]
        quartiles = np.where(below == above, below, below + (above - below) * (places % 1))
        figures += [values.mean(), values.std(ddof=1), *quartiles]
    yield dict(zip(_NUMBER_FIGURES, figures))


def _of_levels(column: Column) -> Iterator[dict[str, Any]]:
    counts = [
        *zip(column.levels or (), column.level_counts().tolist()),
        (None, column.missing.sum()),
    ]
    return ({"level": lv, "count": n, "share": n / len(column)} for lv, n in counts if n)


def _of_dates(column: Column) -> Iterator[dict[str, Any]]:
    dates = pd.Series(column.values)
    yield {
        "n": dates.count(),
        "missing": dates.isna().sum(),
        "first": dates.min(),
        "last": dates.max(),
    }


def correlations(columns: list[Floats]) -> Floats:
    """Pearson's, each from the rows that have both of its columns."""
    values = np.array(columns)
    present = np.isfinite(values)
    values[~present] = 0
    values -= values.sum(axis=1, keepdims=True) / np.maximum(present.sum(axis=1, keepdims=True), 1)
    values[~present] = 0
    values /= np.abs(values).max(axis=1, keepdims=True)
    values = np.nan_to_num(values, copy=False)
    products = values @ values.T
    if present.all():
        squares = np.broadcast_to(products.diagonal()[:, None], products.shape)
    else:
        has = present.astype(float)
        sums, counts = values @ has.T, has @ has.T
        products = products - sums * sums.T / counts
        squares = (values * values) @ has.T - sums * sums / counts
    return np.clip(
        products / np.sqrt(np.where(squares > 1e-12, squares, np.nan) * squares.T), -1, 1
    )
