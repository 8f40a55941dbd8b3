"""Fits the model that is reported, with statsmodels.

statsmodels gets only independent columns, centred and scaled, since it would split a slope
between duplicates and lose a column that is merely tiny. For a linear model it gets the reduced
rows, which have the same solution and spare it a singular value decomposition of all the data.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modeldsl.core.columns import Floats, Mask
from modeldsl.estimators.aliasing import Aliasing
from modeldsl.estimators.newton import Likelihood
from modeldsl.estimators.problem import Problem
from modeldsl.estimators.separation import Separation, separation_of
from modeldsl.families.family import Family
from modeldsl.linalg.arrays import (
    lengths_of,
    row_squares,
    scattered,
)
from modeldsl.linalg.r_factor import inverse_of, r_factor
from modeldsl.linalg.threads import threads_for
from modeldsl.linalg.updatable_qr import UpdatableQR


@dataclass(frozen=True, eq=False)
class Fit:
    family: Family
    shift: Floats  # the problem's
    shifted: Floats  # the coefficients of the shifted columns; 0 for one that is left out
    estimated: Mask
    root: Floats | None  # their covariance is dispersion * root root'. A penalized fit has none
    predictor: Floats  # the training rows' linear predictor
    deviance: float
    is_perfect: bool = False
    converged: bool = True
    separation: Separation | None = None
    aliasing: Aliasing | None = None  # if some columns are redundant

    @property
    def rank(self) -> int:
        return int(self.estimated.sum())

    @property
    def df_residual(self) -> int:
        return len(self.predictor) - self.rank

    @property
    def dispersion(self) -> float:
        if not self.family.is_linear:
            return 1.0
        return self.deviance / self.df_residual if self.df_residual > 0 else np.nan

    def unshifted(self, values: Floats) -> Floats:
        """Coefficients, or rows of a covariance root, for the columns as they were."""
        moved = values.copy()
        moved[:1] -= self.shift[:-1] @ values
        return moved

    @property
    def estimates(self) -> Floats:
        estimates = self.unshifted(self.shifted)
        estimates[:1] += self.shift[-1] * self.family.is_linear
        return estimates

    def predict(self, design: Floats, offset: Floats | None) -> Floats:
        eta = (design - self.shift[:-1]) @ self.shifted + self.shift[-1] * self.family.is_linear
        return eta if offset is None else eta + offset

    def spread(self, design: Floats) -> Floats:
        """The variance of each row's linear predictor, per unit of dispersion."""
        assert self.root is not None
        return row_squares((design - self.shift[:-1]) @ self.root)


def fit(problem: Problem) -> Fit:
    problem.matrix  # noqa: B018 (every row is needed, so they are read just once)
    qr = problem.qr(problem.scope.everything())
    estimated = np.isin(np.arange(problem.scope.width), qr.kept)
    solve = _least_squares if problem.family.is_linear else _likelihood
    with threads_for(len(problem) * qr.rank**2):
        found = solve(problem, qr, estimated)
    return replace(found, aliasing=Aliasing(problem, qr)) if qr.aliased else found


def _spread(values: Floats, estimated: Mask) -> Floats:
    return scattered(values, estimated, len(estimated))


def _least_squares(problem: Problem, qr: UpdatableQR, estimated: Mask) -> Fit:
    from statsmodels.regression.linear_model import OLS

    shifted, root = np.zeros(len(estimated)), np.zeros((len(estimated), 0))
    if qr.rank:
        lengths = lengths_of(qr.triangle)
        scale = lengths * problem.norms[qr.kept]
        results = OLS(qr.work[: qr.rank, -1], qr.triangle / lengths, hasconst=False).fit()
        shifted = _spread(results.params / scale, estimated)
        root = _spread(results.model.pinv_wexog / scale[:, None], estimated)
    weights = 1.0 if problem.weights is None else problem.weights
    residuals = problem.matrix[:, -1] - problem.x @ shifted
    # One correction from the true residuals wins back what the reduction rounded away.
    shifted += root @ (root.T @ ((weights * residuals) @ problem.x))
    residuals = problem.matrix[:, -1] - problem.x @ shifted
    is_perfect = qr.rss <= problem.perfect_rss
    deviance = 0.0 if is_perfect else float((weights * residuals) @ residuals)
    fitted = problem.y - residuals
    return Fit(
        problem.family, problem.shift, shifted, estimated, root, fitted, deviance, is_perfect
    )


def statsmodels_glm(likelihood: Likelihood, design: Any) -> Any:
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    family = {"binomial": families.Binomial, "poisson": families.Poisson}[likelihood.family.name]
    return GLM(
        likelihood.y, design, family(), offset=likelihood.offset, var_weights=likelihood.weights
    )


def _likelihood(problem: Problem, qr: UpdatableQR, estimated: Mask) -> Fit:
    likelihood = Likelihood.of(problem).on(qr.kept)
    solution = likelihood.solve()
    coefficients = solution.coefficients
    scale = problem.norms[qr.kept]
    separation = separation_of(problem, qr.kept, likelihood.x @ solution.last_step)
    root = np.zeros((0, 0))
    if qr.rank:
        root = inverse_of(r_factor(likelihood.x, likelihood.curvature(coefficients)))
    # statsmodels divides by each row's variance, which rounds to 0 for a near-certain fit.
    means = likelihood.family.mean(likelihood.predictor(coefficients))
    is_regular = likelihood.family.variance(means).min() > 1e-12
    if qr.rank and not separation and solution.converged and is_regular:
        # These columns have a unit Hessian, so statsmodels' own solver cannot lose digits.
        model = statsmodels_glm(likelihood, likelihood.x @ root)
        results = model.fit(np.linalg.solve(root, coefficients), 1, "newton", max_start_irls=0)
        coefficients = root @ results.params
        root = root @ np.linalg.cholesky(results.normalized_cov_params)
    return Fit(
        problem.family,
        problem.shift,
        _spread(coefficients / scale, estimated),
        estimated,
        _spread(root / scale[:, None], estimated),
        likelihood.predictor(coefficients),
        float(likelihood.deviance(coefficients)),
        converged=solution.converged,
        separation=separation,
    )
