"""Cross-validates a run of fits, from the simplest on, and picks one of them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, starmap
from typing import Any

import numpy as np

from modeldsl.core import progress
from modeldsl.core.columns import Floats
from modeldsl.estimators.problem import Problem
from modeldsl.search.folds import Folding
from modeldsl.search.splits import Fold, Folds, Splits, check_some

_FEW_VALUES, _MANY_VALUES = 500_000, 5_000_000


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    errors: Floats
    standard_errors: Floats

    def best(self, rule: str) -> int:
        """The place of the lowest error; for `1se`, of the first within a standard error of it."""
        lowest = int(self.errors.argmin())
        allowance = self.standard_errors[lowest] * (rule == "1se")
        return int((self.errors <= self.errors[lowest] + allowance).argmax())


def suits_threads(problem: Problem) -> bool:
    """A smaller table's time goes in Python, which threads cannot share, and a larger one's copies
    would take too much memory.
    """
    return _FEW_VALUES < len(problem) * problem.scope.width < _MANY_VALUES


def cross_validated(
    problem: Problem, folding: Folding, errors_on: Callable[[int, Fold], Floats], is_paired: bool
) -> Floats:
    """The mean over folds of each fit's held-out error, and its standard error: (2, fits).

    `errors_on` takes a fold's number, which runs on from one repeat to the next, and the fold.
    If `is_paired`, two folds are fitted at once.
    Repeats are no new rows, so they steady the standard error but do not shrink it.
    """
    passes = folding.splits(problem)
    count = sum(map(len, passes))
    firsts = accumulate(map(len, passes), initial=1)
    each = [
        _one_pass(problem, s, errors_on, first, count, is_paired)
        for s, first in zip(passes, firsts)
    ]
    scores = np.mean(each, axis=0)
    return np.where(np.isnan(scores), np.inf, scores)  # a prediction overflowed


def mean_and_error(errors: Sequence[Floats] | Floats, weights: Sequence[float] | Floats) -> Floats:
    """glmnet's mean of the folds' errors, and its standard error: (2, fits)."""
    mean = np.average(errors, axis=0, weights=weights)
    variance = np.average((np.array(errors) - mean) ** 2, axis=0, weights=weights)
    return np.array([mean, np.sqrt(variance / max(len(errors) - 1, 1))])


def _one_pass(
    problem: Problem,
    splits: Splits,
    errors_on: Callable[[int, Fold], Floats],
    first: int,
    count: int,
    is_paired: bool,
) -> Floats:
    def score(number: int, fold: Fold) -> tuple[Floats, float]:
        with np.errstate(all="ignore"):  # a thread starts with NumPy's own settings
            return errors_on(number, fold), fold.test.total_weight

    def numbered() -> Iterator[tuple[int, Fold]]:
        folds = Folds(problem, splits, check_some(splits.scorable(problem)))
        for number, fold in enumerate(folds, first):
            progress.report(f"fold {number} of {count}")
            if len(fold.test):
                yield number, fold

    errors, weights = zip(*(_two_at_a_time if is_paired else starmap)(score, numbered()))
    return mean_and_error(errors, weights)


def _two_at_a_time(work: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    """As `starmap`, on two threads. Only a few tasks are drawn ahead, since each may be large."""
    with ThreadPoolExecutor(2) as pool:
        pending: deque[Any] = deque()
        for task in tasks:
            pending.append(pool.submit(work, *task))
            if len(pending) > 2:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
