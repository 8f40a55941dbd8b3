"""Lasso, ridge and elastic net: a cross-validated path of fits, and a penalty chosen from it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core import progress
from modeldsl.core.columns import Floats
from modeldsl.estimators.penalized.path import PenaltyPath
from modeldsl.estimators.problem import Problem
from modeldsl.search.folds import Folding, check_some, each_fold, predictable
from modeldsl.search.selection import Choice

_TIGHT = 1e-14  # the solver's tolerance for the reported fit
_CERTAINTY = np.log(1e5 - 1)  # as in glmnet, held-out probabilities stay 1e-5 from 0 and 1


@dataclass(frozen=True)
class Curve:
    """The cross-validated path."""

    strengths: Floats
    trace: Floats  # the slopes of the standardized columns, a row for each λ
    errors: Floats
    standard_errors: Floats

    def best(self, rule: str) -> int:
        lowest = int(self.errors.argmin())
        allowance = self.standard_errors[lowest] * (rule == "1se")
        return int((self.errors <= self.errors[lowest] + allowance).argmax())


@dataclass(frozen=True, eq=False)
class PenalizedResult(Choice):
    search: Penalty
    strength: float
    estimates: Floats
    curve: Curve | None

    def coefficients(self, problem: Problem) -> Floats:
        return self.estimates

    def held_fixed(self) -> Penalty:
        return replace(self.search, strength=self.strength)


@dataclass(frozen=True)
class Penalty:
    mix: float
    strength: float | str  # λ, or the rule that picks it
    folding: Folding

    def choose(self, problem: Problem) -> PenalizedResult:
        solver, curve = PenaltyPath(problem, self.mix), None
        if isinstance(self.strength, str):
            curve = self.curve(problem)
            strength = float(curve.strengths[curve.best(self.strength)])
        else:
            strength = self.strength
        grid = solver.grid()
        approach = np.append(grid[grid > strength][::5], strength)
        *_, estimates = solver.fits(approach, _TIGHT)
        model = problem.scope.mask([t for t in problem.scope.owners[estimates != 0] if t >= 0])
        return PenalizedResult(model, self, strength, estimates, curve)

    def curve(self, problem: Problem) -> Curve:
        strengths, whole = _useful_path(problem, self.mix)
        folds = self.folding.numbers(problem)
        scored = check_some(predictable(problem.cells, folds))
        errors, weights = [], []
        for number, fold in enumerate(each_fold(problem, folds, scored), 1):
            progress.report(f"fold {number} of {folds.max() + 1}")
            if len(fold.test):
                path = np.array(
                    list(PenaltyPath(fold.training, self.mix).fits(strengths, _tolerance(problem)))
                )
                errors.append(_held_out_deviance(fold.test, path) / fold.test.total_weight)
                weights.append(fold.test.total_weight)
        mean = np.average(errors, axis=0, weights=weights)
        variance = np.average((errors - mean) ** 2, axis=0, weights=weights)
        trace = (whole * problem.column_sds[:-1])[:, problem.scope.intercept :]
        return Curve(strengths, trace, mean, np.sqrt(variance / max(len(errors) - 1, 1)))


def _tolerance(problem: Problem) -> float:
    """Along a path. Digits past glmnet's default are cheap only while the columns are few."""
    return 1e-10 if problem.scope.width < 500 else 1e-7


def _held_out_deviance(test: Problem, path: Floats) -> Floats:
    if test.family.is_linear:
        return test.deviance(path)
    predictors = (np.clip(test.predictor(fit), -_CERTAINTY, _CERTAINTY) for fit in path)
    return np.array([test.family.deviance(test.y, eta, test.weights) for eta in predictors])


def _useful_path(problem: Problem, mix: float) -> tuple[Floats, Floats]:
    """The grid and its fits, cut off as glmnet does when the fit stops improving."""
    path = PenaltyPath(problem, mix)
    grid, fits, deviances = path.grid(), [], []
    for coefficients in path.fits(grid, _tolerance(problem)):
        fits.append(coefficients)
        deviances.append(problem.deviance(coefficients))
        before, explained = 1 - np.array([deviances[-2:][0], deviances[-1]]) / deviances[0]
        least_gain = 1e-5 * (explained if problem.family.is_linear else 1)
        if len(fits) >= 5 and (explained > 0.999 or explained - before < least_gain):
            break
    return grid[: len(fits)], np.array(fits)
