"""Leverage and influence, from statsmodels.

A GLM's are those of its last step of weighted least squares, as in R. statsmodels gets that step on
orthonormal columns, so it has nothing to factorise.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.estimators.fit import Fit
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.arrays import row_squares

EXACTLY_FITTED = 1 - 1e-9  # the leverage of a row that no other row is like


class Influence(NamedTuple):
    leverage: Floats
    cooks: Floats


def working_regression(problem: Problem, fit: Fit) -> Any:
    """Its residuals are the Pearson residuals, and its coefficients are 0."""
    from statsmodels.regression.linear_model import OLS

    family = fit.estimates.family
    assert fit.unscaled_factor is not None
    weights = family.information(fit.predictor) * (
        1 if problem.weights is None else problem.weights
    )
    factor = fit.estimates.by_column(fit.unscaled_factor)[:, 0]
    columns = (problem.x @ factor) * np.sqrt(weights)[:, None]
    residuals = family.pearson_residuals(problem.y, fit.predictor, problem.weights)
    signs = np.where(family.link.slope(fit.predictor) < 0, -1, 1)
    model = OLS(signs * residuals, columns, hasconst=False)
    model.pinv_wexog, model.normalized_cov_params = columns.T, np.eye(columns.shape[1])
    model.rank = fit.rank
    return model.fit()


def row_scores(problem: Problem, fit: Fit) -> Floats:
    """Each row's pull on the estimates, in units of their unscaled covariance factor."""
    assert fit.unscaled_factor is not None
    scores = problem.likelihood(scaled=False).row_scores(fit.estimates.parameters)
    return scores @ fit.unscaled_factor


def influence(problem: Problem, fit: Fit) -> Influence:
    """A family with no leverage gets Cook's distance from one Newton step without the row."""
    from statsmodels.stats.outliers_influence import OLSInfluence

    family, unknown = fit.estimates.family, np.full(len(problem), np.nan)
    if fit.unscaled_factor is None:
        return Influence(unknown, unknown)
    if not (count := family.coefficient_count(fit.rank)):
        return Influence(np.zeros(len(problem)), unknown)
    if not family.has_leverage:
        return Influence(unknown, row_squares(row_scores(problem, fit)) / count)
    results = working_regression(problem, fit)
    measures = OLSInfluence(results)
    leverage = np.minimum(measures.hat_matrix_diag, 1)
    cooks = measures.cooks_distance[0] * measures.k_vars / count
    cooks *= results.scale / (fit.estimates.dispersion or np.nan)
    return Influence(leverage, np.where(leverage < EXACTLY_FITTED, cooks, np.nan))
