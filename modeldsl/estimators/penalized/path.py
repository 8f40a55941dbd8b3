"""The penalized fit at each of a falling run of strengths λ, on glmnet's grid and scaling."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.estimators.newton import Likelihood
from modeldsl.estimators.penalized.quadratic import Quadratic
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.updatable_qr import TOLERANCE

_GRID_SIZE = 100


class PenaltyPath:
    """Works on columns standardised with divisor n. Constant columns stay at zero."""

    def __init__(self, problem: Problem, mix: float) -> None:
        self.problem, self.mix, self.first = problem, mix, int(problem.scope.intercept)
        lengths = problem.column_sds * np.sqrt(problem.total_weight)
        self.varying = np.flatnonzero((lengths > TOLERANCE * problem.norms)[:-1])
        self.column_sds = problem.column_sds[self.varying]
        # Below the intercept's row, the reduced rows are those of the centred columns.
        rows = problem.r_factor[self.first :] / np.sqrt(problem.total_weight)
        self._x, self._y = rows[:, self.varying] / self.column_sds, rows[:, -1]

    def grid(self) -> Floats:
        """From the λ that lets nothing in, down by equal ratios."""
        problem, pull = self.problem, self._y @ self._x
        if not self.first and not problem.family.is_linear:
            likelihood = self._likelihood()
            pull = likelihood.gradient(np.zeros(len(pull)))
        top = np.abs(pull).max(initial=1e-300) / max(self.mix, 1e-3)
        if problem.family.is_linear and self.mix == 0:
            top /= problem.column_sds[-1] or 1  # glmnet's ridge penalty is in units of this
        is_wide = len(problem) < problem.scope.width - self.first
        return top * (1 + 1e-12) * np.geomspace(1, 0.01 if is_wide else 1e-4, _GRID_SIZE)

    def fits(self, strengths: Floats, tolerance: float) -> Iterator[Floats]:
        """The coefficients at each λ, for `Problem.predictor`."""
        solve = self._linear if self.problem.family.is_linear else self._logistic
        for intercept, slopes in solve(strengths, tolerance):
            coefficients = np.zeros(self.problem.scope.width)
            coefficients[: self.first] = intercept
            coefficients[self.varying] = slopes / self.column_sds
            yield coefficients

    def _linear(self, strengths: Floats, tolerance: float) -> Iterator[tuple[float, Floats]]:
        quadratic, pull = Quadratic(self._x.T @ self._x, self.mix), self._y @ self._x
        top = self.problem.r_factor[0] / self.problem.r_factor[0, 0]  # with an intercept, the means
        past = [np.zeros(len(pull))]
        for place, strength in enumerate(strengths):
            start = _extrapolated(past, strengths[: place + 1])
            slopes = quadratic.minimum(pull, self._y @ self._y, strength, start, tolerance)
            past = [past[-1], slopes]
            yield top[-1] - top[self.varying] @ (slopes / self.column_sds), slopes

    def _likelihood(self) -> Likelihood:
        """On the intercept and the standardised columns, with weights that sum to 1."""
        problem = self.problem
        x = problem.x[:, [*range(self.first), *self.varying]] / [
            *[1] * self.first,
            *self.column_sds,
        ]
        weights = np.ones(len(problem)) if problem.weights is None else problem.weights
        return Likelihood(x, problem.y, weights / problem.total_weight, None, problem.family)

    def _logistic(self, strengths: Floats, tolerance: float) -> Iterator[tuple[float, Floats]]:
        """Proximal Newton. A Hessian is kept for as long as it brings quick convergence."""
        likelihood, first = self._likelihood(), self.first
        share = np.clip(np.average(likelihood.y, weights=likelihood.weights), 1e-9, 1 - 1e-9)
        past = [np.zeros(likelihood.x.shape[1])]
        past[0][:first] = likelihood.family.link(share)
        local = _Approximation(likelihood, past[0], first, self.mix)
        for place, strength in enumerate(strengths):
            now, last_size = _extrapolated(past, strengths[: place + 1]), np.inf
            for _ in range(100):
                step, size = local.step(now, strength, tolerance)
                if size > last_size / 20:
                    local = _Approximation(likelihood, now, first, self.mix)
                    step, size = local.step(now, strength, tolerance)
                if size > 1e-4 or size > last_size:  # far enough to overshoot
                    step = local.shortened(now, step, strength)
                now, last_size = now + step, size
                if size < 10 * tolerance:
                    break
            past = [past[-1], now]
            yield now[:first].sum(), now[first:]


def _extrapolated(past: list[Floats], strengths: Floats) -> Floats:
    """The next fit, if the path runs on straight; as a lasso's does between its kinks."""
    if len(strengths) < 3:
        return past[-1]
    ratio = (strengths[-1] - strengths[-2]) / (strengths[-2] - strengths[-3])
    ahead = past[-1] + min(ratio, 1) * (past[-1] - past[-2])
    return np.where(ahead * past[-1] > 0, ahead, 0)


class _Approximation:
    """The log-likelihood's curvature at one fit, with the unpenalized intercept taken out."""

    def __init__(self, likelihood: Likelihood, at: Floats, first: int, mix: float) -> None:
        self.likelihood, self.first, self.mix = likelihood, first, mix
        self.hessian = hessian = likelihood.hessian(at)
        self.means = hessian[:first, first:] / hessian[:first, :first].diagonal()[:, None]
        self.quadratic = Quadratic(
            hessian[first:, first:] - hessian[first:, :first] @ self.means, mix
        )

    def step(self, now: Floats, strength: float, tolerance: float) -> tuple[Floats, float]:
        """To the penalized minimum of the approximation, and the step's squared length."""
        first, slopes, gradient = self.first, now[self.first :], self.likelihood.gradient(now)
        tilt, bent = gradient[first:] - gradient[:first] @ self.means, self.quadratic.gram @ slopes
        total = 1 + max(float(slopes @ (bent + 2 * tilt)), 0)
        step = self.quadratic.minimum(bent + tilt, total, strength, slopes, tolerance) - slopes
        step = np.append(
            gradient[:first] / self.hessian.diagonal()[:first] - self.means @ step, step
        )
        return step, float(step @ self.hessian @ step)

    def shortened(self, now: Floats, step: Floats, strength: float) -> Floats:
        def objective(coefficients: Floats) -> float:
            slopes = coefficients[self.first :]
            penalty = self.mix * np.abs(slopes).sum() + (1 - self.mix) * (slopes @ slopes) / 2
            return self.likelihood.deviance(coefficients) / 2 + strength * penalty

        ceiling = objective(now) + 1e-15
        for _ in range(30):
            if objective(now + step) <= ceiling:
                break
            step = step / 2
        return step
