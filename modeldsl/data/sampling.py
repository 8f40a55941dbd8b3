"""Chooses rows at random, picking those that scikit-learn picks from the same seed."""

from __future__ import annotations

import math

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.numerals import as_float


def held_out(
    length: int, share: float, seed: int, strata: Column | None = None, noun: str = "row"
) -> Mask:
    """The test rows of `train_test_split`."""
    size = math.ceil(share * length)
    if size >= length:
        raise ScriptError(
            f"Holding out {phrasing.percent(share)} of {phrasing.count(length, noun)} leaves "
            "none to train on.",
            "Hold out a smaller share.",
        )
    if strata is None:  # the same draw, without the wait for scikit-learn's import
        chosen = np.random.RandomState(seed).permutation(length)[:size]
    else:
        chosen = _stratified(strata.as_category(), share, size, seed)
    return np.isin(np.arange(length), chosen)


def _stratified(strata: Column, share: float, size: int, seed: int) -> Positions:
    from sklearn.model_selection import train_test_split

    if strata.missing.any():
        raise ScriptError("The column to stratify by has gaps.", "Use `drop missing` or `fill`.")
    counts = dict(zip(strata.levels or (), strata.level_counts()))
    if single := [level for level, count in counts.items() if count == 1]:
        raise ScriptError(
            f"Only one row has the value {phrasing.quoted(single[0])}, so both parts cannot.",
            "Stratify by a column with a few large groups; `cut` makes one from a number.",
        )
    if min(size, len(strata) - size) < len(strata.used_levels()):
        raise ScriptError(
            "One part would have fewer rows than there are groups to stratify by.",
            "Change the share, or stratify by a column with fewer values.",
        )
    # scikit-learn draws group by group, in the order in which their labels sort.
    rows = np.arange(len(strata))
    return train_test_split(
        rows, test_size=share, random_state=seed, stratify=sorted_codes(strata)
    )[1]


def held_out_groups(groups: Column, share: float, seed: int) -> Mask:
    """The rows of the groups that `train_test_split` picks from the sorted distinct values."""
    if groups.missing.any():
        raise ScriptError("The column to group by has gaps.", "Use `drop missing` or `fill`.")
    distinct, codes = np.unique(sorted_codes(groups), return_inverse=True)
    return held_out(len(distinct), share, seed, noun="group")[codes]


def sorted_codes(column: Column) -> Positions:
    """A code for each value, in the order in which NumPy would sort the values. It has no gaps."""
    if column.levels is None:
        return np.unique(column.values, return_inverse=True)[1]
    labels = np.array(column.levels)
    is_numeric = all(not math.isnan(as_float(label)) for label in labels)
    return np.argsort(np.argsort(labels.astype(float) if is_numeric else labels))[column.values]
