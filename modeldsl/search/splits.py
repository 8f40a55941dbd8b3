"""Splits of a problem's rows into training and test, and which test rows can be predicted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modeldsl.core.columns import Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.arrays import grouped

NEVER_HELD_OUT = -1


@dataclass(frozen=True, eq=False)
class Splits:
    """One pass of cross-validation: each fold is a test set, and no row is in two."""

    folds: Positions  # each row's, from 0, or NEVER_HELD_OUT
    is_ordered: bool = False  # a fold trains on the rows before it, and not on all the others

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def members(self) -> list[Positions]:
        return [rows for rows in grouped(self.folds) if self.folds[rows[0]] != NEVER_HELD_OUT]

    @property
    def held_out(self) -> Mask:
        return self.folds != NEVER_HELD_OUT

    @property
    def is_one_by_one(self) -> bool:
        """Whether each row is predicted from all the others."""
        return not self.is_ordered and self.folds.max() + 1 == len(self.folds)

    def trains(self, fold: int, others: Positions) -> Mask:
        """Which of the other folds this one trains on."""
        return others < fold if self.is_ordered else others != fold

    def training(self, fold: int) -> Positions:
        return np.flatnonzero(self.trains(fold, self.folds))

    @property
    def fewest_training_rows(self) -> int:
        fold = 0 if self.is_ordered else int(np.bincount(self.folds).argmax())
        return len(self.training(fold))

    def predictable(self, cells: Sequence[Positions]) -> Mask:
        """The test rows whose every level, and combination of levels, their training rows have."""
        folds, found = self.folds, self.held_out
        for cell in cells:
            first, last = np.full(cell.max() + 1, len(folds)), np.full(cell.max() + 1, -1)
            np.minimum.at(first, cell, folds)
            np.maximum.at(last, cell, folds)
            found &= first[cell] < folds if self.is_ordered else (first != last)[cell]
        return found

    def lacking(self, problem: Problem) -> dict[int, str]:
        """The folds whose training rows lack an outcome, and which."""
        family, y, folds = problem.family, problem.y, self.folds
        # Every training set holds the first one, or else all the odd folds or all the even ones.
        parts = [~self.held_out] if self.is_ordered else [folds % 2 == half for half in (0, 1)]
        if not any(family.lacking(y[part]) for part in parts):
            return {}
        each = ((fold, family.lacking(y[self.training(fold)])) for fold in range(folds.max() + 1))
        return {fold: what for fold, what in each if what}

    def scorable(self, problem: Problem) -> Mask:
        """The test rows that were observed, and that their training rows can predict."""
        found = self.predictable(problem.cells) & ~np.isin(self.folds, list(self.lacking(problem)))
        return found if problem.imputed is None else found & ~problem.imputed


def check_some(scored: Mask) -> Mask:
    if not scored.any():
        raise ScriptError(
            "No held-out row can be predicted: each has a level, or its fold an outcome, that its "
            "training rows lack.",
            "Leave out the category that has a level for each row, group or fold, or merge rare "
            "levels.",
        )
    return scored


@dataclass(frozen=True)
class Fold:
    training: Problem
    test: Problem  # the held-out rows that are scored
    positions: Positions  # theirs, in the whole problem
    training_positions: Positions


class Folds:
    """Makes the two problems of each split when it is asked for them.

    With many rows, each fold is reduced once, and a training set is the merge of its folds.
    Subtracting a fold from the total would be cheaper still, but one huge value would ruin it.
    """

    def __init__(self, problem: Problem, splits: Splits, scored: Mask) -> None:
        self.problem, self.splits, self.scored = problem, splits, scored
        is_tall = len(problem) > 4 * len(splits) * problem.scope.width
        blocks = grouped(splits.folds) if is_tall and not problem.relearn else []
        self._parts = {int(splits.folds[rows[0]]): problem.take(rows) for rows in blocks}

    def __len__(self) -> int:
        return len(self.splits)

    def __iter__(self) -> Iterator[Fold]:
        return (self[fold] for fold in range(len(self)))

    def __getitem__(self, fold: int) -> Fold:
        rows, training = self.splits.members[fold], self.splits.training(fold)
        positions, whole = rows[self.scored[rows]], self.problem.learnt_from(training)
        stand_in, test = None, self._parts.get(fold)
        if self._parts:
            numbers = np.array(list(self._parts))
            merged = numbers[self.splits.trains(fold, numbers)].tolist()
            stand_in = np.vstack([self._parts[number].r_factor for number in merged])
        if test is None or len(positions) < len(rows):
            test = whole.take(positions)
        return Fold(whole.take(training, stand_in), test, positions, training)
