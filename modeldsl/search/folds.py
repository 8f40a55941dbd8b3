"""Deals rows into folds, as scikit-learn does from the same seed.

A search that cross-validates may itself be run inside a training set. Its folds then follow the
outer ones' order in time, and keep together their groups, and a bootstrap's copies of a row.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.marks import Marks
from modeldsl.estimators.problem import Problem
from modeldsl.search.splits import NEVER_HELD_OUT, Splits

DEFAULT_FOLDS = 10


@dataclass(frozen=True)
class Folding:
    how: int | Literal["loo", "column"] | None = None  # None is ten, or as many as there can be
    seed: int = 1
    column: str | None = None
    stratify: str | None = None
    group: str | None = None
    after: str | None = None
    repeats: int = 1

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.column, self.stratify, self.group, self.after) if name]

    def splits(self, problem: Problem, marks: Marks | None = None) -> list[Splits]:
        """A pass for each repeat. By default the marks are the problem's own."""
        marks = problem.marks if marks is None else marks
        if marks.times is not None:
            return [self._in_order(marks.times, is_own=True)]
        if problem.outer.times is not None:
            return [self._in_order(problem.outer.times, is_own=False)]
        random, together = np.random.RandomState(self.seed), _together(problem)
        if together is None:
            return [Splits(self._dealt(len(problem), marks, random)) for _ in range(self.repeats)]
        # The first row of those that stay together is dealt for them all.
        _, firsts, units = np.unique(together, return_index=True, return_inverse=True)
        marks = marks.take(firsts)
        each = (self._dealt(len(firsts), marks, random, is_own=False) for _ in range(self.repeats))
        return [Splits(folds[units]) for folds in each]

    def _in_order(self, times: Positions, is_own: bool) -> Splits:
        """As TimeSeriesSplit, over the distinct times."""
        places = _ranks(times)
        distinct = int(places.max()) + 1
        count = self._count(distinct - 1, is_own)
        if not 0 < count < distinct:
            raise ScriptError(
                f"{phrasing.count(distinct, 'distinct time')} cannot make "
                f"{phrasing.count(max(count, 1), 'fold')} with an earlier time to train on.",
                "Ask for fewer folds, or use a column with more values after `after`.",
            )
        size = distinct // (count + 1)
        folds = (places - (distinct - count * size)) // size
        return Splits(folds.clip(NEVER_HELD_OUT), is_ordered=True)

    def _count(self, most: int, is_own: bool) -> int:
        """A number that was asked for gives way only to a limit that the outer folds set."""
        if isinstance(self.how, int):
            return self.how if is_own else min(self.how, most)
        return most if self.how == "loo" else min(DEFAULT_FOLDS, most)

    def _dealt(
        self, length: int, marks: Marks, random: np.random.RandomState, is_own: bool = True
    ) -> Positions:
        if marks.given is not None:
            if not (folds := _ranks(marks.given)).any():
                raise ScriptError(
                    f"`{self.column}` has only one value in these rows, so it makes one fold.",
                    "Use a column with more values, or a number of folds.",
                )
            return folds
        units = np.arange(length) if marks.groups is None else _ranks(marks.groups)
        distinct = int(units.max()) + 1
        count = self._count(distinct, is_own)
        if not 2 <= count <= distinct:
            noun = "row" if marks.groups is None and is_own else "group"
            raise ScriptError(
                f"{phrasing.count(distinct, noun)}{f' of `{self.group}`' if self.group else ''} "
                f"cannot make {max(count, 2):,} folds.",
                "Ask for fewer, or for `folds loo`." if distinct > 1 else f"Use more {noun}s.",
            )
        if self.how == "loo":
            return units
        if marks.strata is not None:
            return self._stratified(marks, count, random)
        # The draw of KFold(count, shuffle=True), without the wait for scikit-learn's import.
        sizes = distinct // count + (np.arange(count) < distinct % count)
        folds = np.empty(distinct, np.intp)
        folds[random.permutation(distinct)] = np.repeat(np.arange(count), sizes)
        return folds[units]

    def _stratified(self, marks: Marks, count: int, random: np.random.RandomState) -> Positions:
        from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

        assert marks.strata is not None
        if np.bincount(marks.strata).max() < count:
            raise ScriptError(
                f"No value of `{self.stratify}` has a row for each of {count:,} folds.",
                "Stratify by a column with a few large groups, which `cut` makes from a number, "
                "or use fewer folds.",
            )
        kind = StratifiedKFold if marks.groups is None else StratifiedGroupKFold
        splitter = kind(count, shuffle=True, random_state=random)
        folds = np.empty(len(marks.strata), np.intp)
        for fold, (_, test) in enumerate(splitter.split(folds, marks.strata, marks.groups)):
            folds[test] = fold
        return _ranks(folds)  # large groups can leave a fold empty


@dataclass(frozen=True, kw_only=True)
class Holdout(Folding):
    """One split, which stands in for a validation set when a search is repeated on other rows."""

    share: float

    def splits(self, problem: Problem, marks: Marks | None = None) -> list[Splits]:
        times, together = problem.outer.times, _together(problem)
        codes = together if times is None else times
        units = np.arange(len(problem)) if codes is None else _ranks(codes)
        if (distinct := int(units.max()) + 1) < 2:
            raise ScriptError(
                "These rows are all of one group or time, so none can be set aside to validate on.",
                "Use fewer folds, or search by aic or bic.",
            )
        size = min(math.ceil(self.share * distinct), distinct - 1)
        order = np.random.RandomState(self.seed).permutation(distinct)
        held = order[:size] if times is None else np.arange(distinct - size, distinct)
        return [Splits(np.where(np.isin(units, held), 0, NEVER_HELD_OUT), is_ordered=True)]


def _together(problem: Problem) -> Positions | None:
    """Copies of a row are in one group anyway."""
    return problem.originals if problem.outer.groups is None else problem.outer.groups


def _ranks(codes: Positions) -> Positions:
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
