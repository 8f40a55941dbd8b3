"""Finds the rows that two tables share, when nothing says where either came from.

Equal rows are the same observation only if chance cannot explain them. How often rows are equal
by chance shows within each table: in a table of yes and no it is often, and among measurements
hardly ever. So rows count as shared when the tables have far more equal rows between them than
that rate would give.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modeldsl.core.columns import Column, Mask

Keys = NDArray[np.uint64]

_SPREADS = 5  # standard deviations by which the matches must pass what chance would give
_FEWEST_MATCHES = 2  # beyond that, since small counts are skewed
_DISCRETE = 0.4  # where a larger share of rows have copies, content proves nothing
_GRID_SPARSITY = 10  # places on an even grid for each value, at most
_MEASURED_DIGITS = 10
_FIRST_LOOK = 3  # columns, which mostly show that no rows are equal


def same_content(these: Mapping[str, Column], those: Mapping[str, Column]) -> Mask | None:
    """Which of these rows are among those, in the columns that both have. None if none are."""
    pairs = [(c, those[n]) for n, c in these.items() if n in those and c.kind == those[n].kind]
    numbers = [pair for pair in pairs if pair[0].kind == "number"]
    if not numbers or not _among(*_keys(numbers[:_FIRST_LOOK])).any():
        return None
    # Two tables may well have the same dates, row numbers or planned doses, so those prove nothing.
    telling = [pair for pair in pairs if not _is_grid(pair[1])]
    if not any(one.kind == "number" for one, _ in telling):
        return None
    ours, theirs = _keys(telling)
    if not (found := _among(ours, theirs)).any():
        return None
    copied = _copied(ours), _copied(theirs)
    if any(copied) or not any(_is_measured(other) for _, other in telling):
        # A new row matches by chance about as often as a row of the table has a copy in it.
        chance = max(copied[0] / len(ours), (copied[1] + 1) / (len(theirs) + 1))
        expected = chance * len(ours)
        spread = np.sqrt(expected * (1 + len(ours) / len(theirs)))
        if chance > _DISCRETE or found.sum() < expected + _SPREADS * spread + _FEWEST_MATCHES:
            return None
    if len(telling) < len(pairs):
        found = _among(*_keys(pairs))
    return found if found.any() else None


def _is_grid(column: Column) -> bool:
    if column.kind == "category":
        return len(column.used_levels()) == len(column)
    values = column.as_days() if column.kind == "date" else column.values
    if len(np.unique(values[:100])) < len(values[:100]):  # spares most columns the sort
        return False
    steps = np.diff(np.sort(values))
    return bool(len(steps) and steps.sum() <= _GRID_SPARSITY * len(values) * steps.min())


def _is_measured(column: Column) -> bool:
    """Whether its values all differ, and have too many digits for any to recur by chance."""
    if column.kind != "number":
        return False
    is_long = all(float(f"{v:.{_MEASURED_DIGITS}g}") != v for v in column.values[:5])
    return is_long and len(np.unique(column.values)) == len(column)


def _keys(pairs: Sequence[tuple[Column, Column]]) -> list[Keys]:
    """A hash of each row, for each of the two tables."""
    from pandas.util import hash_array

    def hashed(column: Column) -> Any:
        if column.levels is not None:
            return column.per_level(hash_array(np.array(column.levels, object)), np.uint64(0))
        values = column.as_days() if column.kind == "date" else column.values
        return hash_array(np.where(np.isnan(values), np.nan, values + 0.0))

    tables = []
    for columns in zip(*pairs):
        keys = np.zeros(len(columns[0]), np.uint64)
        for column in columns:
            keys = keys * np.uint64(1_000_003) + hashed(column)
        tables.append(keys)
    return tables


def _among(ours: Keys, theirs: Keys) -> Mask:
    from pandas import Index

    return Index(ours).isin(theirs)


def _copied(keys: Keys) -> int:
    """How many rows have a copy."""
    counts = np.unique(keys, return_counts=True)[1]
    return int(counts[counts > 1].sum())
