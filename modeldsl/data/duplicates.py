"""Rows that are copies of others."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from modeldsl.core.columns import Column, Mask
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset

_SUSPECT_SHARE = 0.05
# A column is continuous if it has many values, or values that are not whole, or if it has more
# than a few and they alone tell most rows apart.
_MANY_VALUES, _MANY_FRACTIONS, _FEW_VALUES = 100, 20, 10


def copies(columns: Iterable[Column]) -> Mask:
    """The rows that equal an earlier one in all of these columns."""
    values = {place: column.values for place, column in enumerate(columns)}
    return pd.DataFrame(values, copy=False).duplicated().to_numpy()


def warn_of_copies(data: Dataset, notes: Notes) -> None:
    """Copies on both sides of a split flatter a model. In discrete data they arise by chance."""
    most_values, has_many_fractions = 0, False
    for column in data.columns.values():
        if column.kind == "number":
            values = np.unique(column.values)
            if len(values) >= (1 - _SUSPECT_SHARE) * len(data):  # the usual case, found cheaply
                return
            most_values = max(most_values, len(values))
            has_many_fractions |= bool((values % 1 > 0).sum() > _MANY_FRACTIONS)
    if not most_values:
        return
    count = int(copies(data.columns.values()).sum())
    enough = min(_MANY_VALUES, max(_FEW_VALUES, (len(data) - count) / 2))
    if (has_many_fractions or most_values > enough) and count > _SUSPECT_SHARE * len(data):
        notes.warn(
            f"{count:,} of the {len(data):,} rows are copies of others in every column. A held-out "
            "row whose copy is in training flatters the score: `drop duplicates` keeps one of each."
        )
