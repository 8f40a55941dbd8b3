"""Figures and counts for each group of rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.expressions.evaluator import Evaluator, Undefined
from modeldsl.syntax import expression_nodes as ex

MAX_GROUPS = 100_000
_FEWER = "Put a number's values in bands with `let band = cut(...)`, or group by fewer columns."


def groups_of(data: Dataset, by: Sequence[str]) -> list[Positions]:
    """The rows of each combination that occurs, in the order of the levels, with gaps last."""
    if not by:
        return [np.arange(len(data))]
    codes = np.array([_codes(data.columns[name].as_category()) for name in by])
    order = np.lexsort(codes[::-1])
    starts = np.flatnonzero(np.diff(codes[:, order]).any(axis=0)) + 1
    _check_count(len(starts) + 1)
    return np.split(order, starts)


def _codes(category: Column) -> Positions:
    return np.where(category.missing, len(category.levels or ()), category.values)


def _check_count(groups: int) -> None:
    if groups > MAX_GROUPS:
        raise ScriptError(f"This makes {groups:,} groups; the limit is {MAX_GROUPS:,}.", _FEWER)


def summarized(
    data: Dataset, figures: Mapping[str, ex.Node], by: Sequence[str], notes: Notes
) -> dict[str, Column]:
    """A row for each group: its values of the `by` columns, and then the figures."""
    groups = groups_of(data, by)
    firsts = np.array([rows[0] for rows in groups])
    table = {name: data.columns[name].take(firsts) for name in by}
    for name, expression in figures.items():
        columns = {each: data.columns[each] for each in ex.names_in(expression)}
        values: list[Column | None] = []
        for rows in groups:
            own = {each: column.take(rows) for each, column in columns.items()}
            # Notes about one group's few rows would repeat for every group.
            evaluator = Evaluator(
                own, data.rows[rows], notes=notes if rows is groups[0] else Notes()
            )
            try:
                values.append(evaluator.evaluate(expression).take(np.arange(1)))
            except Undefined:
                values.append(None)
        table[name] = _joined(values)
    used = ex.names_in(*figures.values())
    if gappy := [name for name in used if data.columns[name].missing.any()]:
        notes.say(f"The gaps in {phrasing.listing(gappy)} are left out of the figures.")
    return table


def _joined(values: Sequence[Column | None]) -> Column:
    first = next(filter(None, values), Column(np.array([np.nan])))
    if first.levels is not None:
        labels = [v.text_at(0) if v and not v.missing[0] else None for v in values]
        return Column.of_text(np.arange(len(labels)), labels)
    gap = np.array(["NaT" if first.kind == "date" else np.nan], first.values.dtype)
    return Column(np.concatenate([value.values if value else gap for value in values]))


def cross_counts(columns: Sequence[Column]) -> tuple[list[Column], Positions]:
    """Each column's values that occur, gaps last, and the count of every combination of them."""
    values, places = [], []
    for column in columns:
        _, firsts, place = np.unique(_codes(column.as_category()), True, True)
        values.append(column.take(firsts))
        places.append(place)
    shape = [len(column) for column in values]
    _check_count(math.prod(shape))
    counts = np.bincount(np.ravel_multi_index(places, shape), minlength=math.prod(shape))
    return values, counts.reshape(shape)
