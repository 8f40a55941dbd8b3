"""Folds, and which of their held-out rows can be predicted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.problem import Problem

DEFAULT_FOLDS = 10


@dataclass(frozen=True)
class Folding:
    how: int | Literal["loo", "column"] | None = None  # None is ten, or one for each of fewer rows
    seed: int = 1
    column: str | None = None

    def numbers(self, problem: Problem, groups: Positions | None = None) -> Positions:
        """Each row's fold, from 0."""
        length = len(problem)
        if self.how == "loo":
            return np.arange(length)
        if self.how == "column":
            given = problem.groups if groups is None else groups
            assert given is not None
            distinct, numbers = np.unique(given, return_inverse=True)
            if len(distinct) < 2:
                raise ScriptError(
                    f"`{self.column}` has only one value in these rows, so it makes one fold.",
                    "Use a column with more values, or a number of folds.",
                )
            return numbers
        count = self.how or min(DEFAULT_FOLDS, length)
        if count > length or length < 2:
            raise ScriptError(
                f"{phrasing.count(length, 'row')} cannot make {max(count, 2):,} folds.",
                "Ask for fewer, or for `folds loo`.",
            )
        # The draw of scikit-learn's KFold(count, shuffle=True), without the wait for its import.
        sizes = length // count + (np.arange(count) < length % count)
        numbers = np.empty(length, np.intp)
        order = np.random.RandomState(self.seed).permutation(length)
        numbers[order] = np.repeat(np.arange(count), sizes)
        return numbers


def predictable(cells: Sequence[Positions], folds: Positions) -> Mask:
    """The rows whose every level, and combination of levels, also occurs in another fold."""
    found = np.ones(len(folds), bool)
    for cell in cells:
        first, last = np.full(cell.max() + 1, len(folds)), np.full(cell.max() + 1, -1)
        np.minimum.at(first, cell, folds)
        np.maximum.at(last, cell, folds)
        found &= (first != last)[cell]
    return found


def scorable(problem: Problem, folds: Positions) -> Mask:
    """The rows that were observed, and that the other folds can predict."""
    found = predictable(problem.cells, folds) & ~np.isin(folds, list(lacking(problem, folds)))
    return found if problem.imputed is None else found & ~problem.imputed


def lacking(problem: Problem, folds: Positions) -> dict[int, str]:
    """The folds whose training rows lack an outcome, and which."""
    family, y = problem.family, problem.y
    # Every training set holds all the odd folds or all the even ones.
    if not any(family.lacking(y[folds % 2 == half]) for half in (0, 1)):
        return {}
    each = ((fold, family.lacking(y[folds != fold])) for fold in range(folds.max() + 1))
    return {fold: what for fold, what in each if what}


def check_some(scored: Mask) -> Mask:
    if not scored.any():
        raise ScriptError(
            "No held-out row can be predicted: each has a level, or its fold an outcome, that no "
            "other fold has.",
            "Leave out the category that has a level for each row or each fold, or merge rare "
            "levels.",
        )
    return scored


@dataclass(frozen=True)
class Fold:
    training: Problem
    test: Problem  # the held-out rows that are scored
    positions: Positions  # theirs, in the whole problem


def each_fold(problem: Problem, folds: Positions, scored: Mask) -> Iterator[Fold]:
    count = int(folds.max()) + 1
    members = [np.flatnonzero(folds == fold) for fold in range(count)]
    # With many rows, each fold is reduced once, and a training set is the merge of the others.
    # Subtracting a fold from the total would be cheaper still, but one huge value would ruin it.
    merging = not problem.relearn and len(problem) > 4 * count * problem.scope.width
    parts = [problem.take(rows) for rows in members] if merging else []
    for fold, rows in enumerate(members):
        training_rows, positions = np.flatnonzero(folds != fold), rows[scored[rows]]
        whole = problem.learnt_from(training_rows)
        stand_in = (
            np.vstack([p.r_factor for p in parts if p is not parts[fold]]) if merging else None
        )
        test = parts[fold] if merging and len(positions) == len(rows) else whole.take(positions)
        yield Fold(whole.take(training_rows, stand_in), test, positions)
