"""Lasso, ridge and elastic net: a path of fits by scikit-learn, and a penalty chosen from it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from modeldsl import progress
from modeldsl.columns import Floats
from modeldsl.search.selection import Choice
from modeldsl.stats.basis import TOLERANCE
from modeldsl.stats.folds import Folding, check_some, each_fold, predictable
from modeldsl.stats.newton import Likelihood
from modeldsl.stats.problem import Problem
from modeldsl.stats.reduction import reduced

_GRID_SIZE = 100
_LOOSE, _TIGHT = 1e-10, 1e-13  # the solver's tolerance along a path, and for the reported fit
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
class Shrunk(Choice):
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

    def choose(self, problem: Problem) -> Shrunk:
        solver, curve = _Solver(problem, self.mix), None
        if isinstance(self.strength, str):
            curve = self.curve(problem)
            strength = float(curve.strengths[curve.best(self.strength)])
        else:
            strength = self.strength
        grid = solver.grid()
        approach = np.append(grid[grid > strength][::5], strength)
        *_, estimates = solver.path(approach, _TIGHT)
        model = problem.scope.mask([t for t in problem.scope.owners[estimates != 0] if t >= 0])
        return Shrunk(model, self, strength, estimates, curve)

    def curve(self, problem: Problem) -> Curve:
        strengths, whole = _Solver(problem, self.mix).useful_path()
        folds = self.folding.numbers(problem)
        scored = check_some(predictable(problem.cells, folds))
        errors, weights = [], []
        for number, fold in enumerate(each_fold(problem, folds, scored), 1):
            progress.report(f"fold {number} of {folds.max() + 1}")
            if len(fold.test):
                path = np.array(list(_Solver(fold.training, self.mix).path(strengths, _LOOSE)))
                errors.append(_held_out_deviance(fold.test, path) / fold.test.total_weight)
                weights.append(fold.test.total_weight)
        mean = np.average(errors, axis=0, weights=weights)
        variance = np.average((errors - mean) ** 2, axis=0, weights=weights)
        trace = (whole * problem.spreads[:-1])[:, problem.scope.intercept :]
        return Curve(strengths, trace, mean, np.sqrt(variance / max(len(errors) - 1, 1)))


def _held_out_deviance(test: Problem, path: Floats) -> Floats:
    if test.family.is_linear:
        return test.deviance(path)
    predictor = np.clip(test.predictor(path), -_CERTAINTY, _CERTAINTY)
    return test.family.deviance(test.y, predictor, test.weights)


class _Solver:
    """Works on columns standardised with divisor n. Constant columns stay at zero."""

    def __init__(self, problem: Problem, mix: float) -> None:
        self.problem, self.mix, self.first = problem, mix, int(problem.scope.intercept)
        lengths = problem.spreads * np.sqrt(problem.total_weight)
        self.varying = np.flatnonzero((lengths > TOLERANCE * problem.norms)[:-1])
        self.spreads = problem.spreads[self.varying]

    def _standardised(self, rows: Floats) -> tuple[Floats, Floats]:
        below = rows[self.first :] / np.sqrt(self.problem.total_weight)
        return np.asfortranarray(below[:, self.varying] / self.spreads), below[:, -1].copy()

    def grid(self) -> Floats:
        """glmnet's: from the λ that lets nothing in, down by equal ratios."""
        problem = self.problem
        x, y = self._standardised(problem.rows)
        if not self.first and not problem.family.is_linear:
            weights = 1 if problem.weights is None else problem.weights
            pull = (weights * (problem.y - 0.5)) @ problem.x[:, self.varying] / self.spreads
            slopes = pull / problem.total_weight
        else:
            slopes = y @ x
        top = np.abs(slopes).max(initial=1e-300) / max(self.mix, 1e-3)
        if problem.family.is_linear and self.mix == 0:
            top /= problem.spreads[-1]  # glmnet's ridge penalty is in units of this
        is_wide = len(problem) < problem.scope.width - self.first
        return top * (1 + 1e-12) * np.geomspace(1, 0.01 if is_wide else 1e-4, _GRID_SIZE)

    def useful_path(self) -> tuple[Floats, Floats]:
        """The grid and its fits, cut off as glmnet does when the fit stops improving."""
        grid, fits, explained = self.grid(), [], []
        for coefficients in self.path(grid, _LOOSE):
            fits.append(coefficients)
            explained.append(
                1 - self.problem.deviance(coefficients) / self.problem.deviance(fits[0])
            )
            least_gain = 1e-5 * (explained[-1] if self.problem.family.is_linear else 1)
            if len(fits) >= 5 and (
                explained[-1] > 0.999 or explained[-1] - explained[-2] < least_gain
            ):
                break
        return grid[: len(fits)], np.array(fits)

    def path(self, strengths: Floats, tolerance: float) -> Iterator[Floats]:
        """The coefficients at each λ, for `Problem.predictor`."""
        problem = self.problem
        if problem.family.is_linear:
            yield from self._least_squares(problem.rows, strengths, None, tolerance)
            return
        likelihood = Likelihood(problem.x, problem.y, problem.weights, None, problem.family)
        coefficients = np.zeros(problem.scope.width)
        share = np.clip(np.average(problem.y, weights=problem.weights), 1e-9, 1 - 1e-9)
        coefficients[: self.first] = problem.family.link(share)
        working = problem.matrix.copy(order="F")
        for strength in strengths:
            coefficients = self._logistic(likelihood, working, coefficients, strength, tolerance)
            yield coefficients

    def _logistic(
        self,
        likelihood: Likelihood,
        working: Floats,
        start: Floats,
        strength: float,
        tolerance: float,
    ) -> Floats:
        """Proximal Newton: a penalized least-squares fit to each quadratic approximation."""

        def objective(coefficients: Floats) -> float:
            slopes = coefficients[self.varying] * self.spreads
            penalty = self.mix * np.abs(slopes).sum() + (1 - self.mix) * (slopes @ slopes) / 2
            return (
                likelihood.deviance(coefficients) / (2 * self.problem.total_weight)
                + strength * penalty
            )

        value = objective(start)
        for _ in range(100):
            eta = likelihood.predictor(start)
            mean = likelihood.family.mean(eta)
            variance = np.maximum(likelihood.family.variance(mean), 1e-9)
            working[:, -1] = eta + (likelihood.y - mean) / variance
            rows = reduced(working, likelihood.weighted(variance))
            (moved,) = self._least_squares(rows, np.array([strength]), start, tolerance)
            for _ in range(30):
                if (after := objective(moved)) <= value + 1e-14:
                    break
                moved = (moved + start) / 2
            start, value, gain = moved, after, value - after
            if gain < np.sqrt(tolerance) ** 1.5 * value:  # the next gain would be about its square
                break
        return start

    def _least_squares(
        self, rows: Floats, strengths: Floats, start: Floats | None, tolerance: float
    ) -> Floats:
        from sklearn import config_context
        from sklearn.linear_model import enet_path, ridge_regression

        x, y = self._standardised(rows)
        coefficients = np.zeros((len(strengths), rows.shape[1] - 1))
        with config_context(assume_finite=True, skip_parameter_validation=True):
            if not x.size:
                slopes = np.zeros((len(strengths), x.shape[1]))
            elif self.mix == 0 or not strengths[-1]:
                targets = np.tile(y[:, None], len(strengths))
                slopes = ridge_regression(x, targets, strengths * (1 - self.mix), solver="svd")
            else:
                is_tall = len(x) >= x.shape[1]
                slopes = enet_path(
                    x,
                    y,
                    l1_ratio=self.mix,
                    alphas=strengths / len(x),  # scikit-learn divides the loss by its row count
                    precompute=x.T @ x if is_tall else False,
                    Xy=y @ x if is_tall else None,
                    coef_init=None if start is None else start[self.varying] * self.spreads,
                    check_input=False,
                    tol=tolerance,
                    max_iter=100_000,
                )[1].T
        coefficients[:, self.varying] = slopes / self.spreads
        if self.first:
            coefficients[:, 0] = (rows[0, -1] - coefficients @ rows[0, :-1]) / rows[0, 0]
        return coefficients
