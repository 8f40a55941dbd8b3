"""Cross-validates a run of fits, from the simplest on, and picks one of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from modeldsl.core import progress
from modeldsl.core.columns import Floats
from modeldsl.estimators.problem import Problem
from modeldsl.search.folds import Fold, Folding, check_some, each_fold, predictable


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    errors: Floats
    standard_errors: Floats

    def best(self, rule: str) -> int:
        """The place of the lowest error; for `1se`, of the first within a standard error of it."""
        lowest = int(self.errors.argmin())
        allowance = self.standard_errors[lowest] * (rule == "1se")
        return int((self.errors <= self.errors[lowest] + allowance).argmax())


def cross_validated(
    problem: Problem, folding: Folding, errors_on: Callable[[int, Fold], Floats]
) -> Floats:
    """The mean over folds of each fit's held-out error, and its standard error: (2, fits).

    `errors_on` takes a fold's number and the fold.
    """
    folds = folding.numbers(problem)
    scored = check_some(predictable(problem.cells, folds))
    errors, weights = [], []
    for number, fold in enumerate(each_fold(problem, folds, scored), 1):
        progress.report(f"fold {number} of {folds.max() + 1}")
        if len(fold.test):
            errors.append(errors_on(number, fold))
            weights.append(fold.test.total_weight)
    mean = np.average(errors, axis=0, weights=weights)
    variance = np.average((errors - mean) ** 2, axis=0, weights=weights)
    scores = np.array([mean, np.sqrt(variance / max(len(errors) - 1, 1))])
    return np.where(np.isnan(scores), np.inf, scores)  # a prediction overflowed
