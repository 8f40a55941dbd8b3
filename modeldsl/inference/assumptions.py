"""Tests of a model's assumptions. A family lists those that apply to it.

Each gives a statistic and its p-value, or None if these rows cannot show the fault.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from modeldsl.core.columns import Floats
from modeldsl.estimators.fit import Fit
from modeldsl.estimators.problem import Problem
from modeldsl.estimators.scope import Scope
from modeldsl.families.binomial import Binomial
from modeldsl.inference.significance import deviance_test

SHAPIRO_ROWS = 5000  # its p-value is unreliable for more

Outcome = tuple[float, float] | None
_UNDEFINED = np.nan, np.nan


def _pearson_residuals(problem: Problem, fit: Fit) -> Floats:
    family = fit.estimates.family
    return family.pearson_residuals(problem.y, fit.predictor, problem.weights)


def _with_columns(problem: Problem, columns: list[Floats], intercept: bool) -> Problem:
    matrix = np.asfortranarray(np.column_stack([*columns, np.zeros(len(problem))]))
    scope = Scope([range(intercept, matrix.shape[1] - 1)], intercept)
    return Problem.of(
        lambda rows: matrix[rows].copy("F"), scope, problem.family, problem.y, problem.offset
    )


def _breusch_pagan(problem: Problem, fit: Fit) -> Outcome:
    """Koenker's studentized form. statsmodels counts columns, so it gets independent ones."""
    from statsmodels.stats.diagnostic import het_breuschpagan

    constant = np.ones(len(problem))
    design = _with_columns(problem, [constant, problem.x[:, problem.scope.intercept :]], True)
    qr = design.qr(design.scope.everything())
    if qr.rank < 2:
        return _UNDEFINED
    orthonormal = (design.x / design.norms[:-1])[:, qr.kept] @ qr.inverse
    residuals = _pearson_residuals(problem, fit)
    columns = np.column_stack([constant, orthonormal[:, 1:]])
    return het_breuschpagan(residuals / np.abs(residuals).max(), columns)[:2]


def _shapiro_wilk(problem: Problem, fit: Fit) -> Outcome:
    from scipy.stats import shapiro

    residuals = _pearson_residuals(problem, fit) / np.sqrt(fit.estimates.dispersion)
    if len(residuals) > SHAPIRO_ROWS:
        residuals = np.random.default_rng(1).choice(residuals, SHAPIRO_ROWS, replace=False)
    return tuple(shapiro(residuals)) if len(residuals) > 2 else _UNDEFINED


def _reset(problem: Problem, fit: Fit) -> Outcome:
    """Ramsey's test: do the square and cube of the fitted values add anything?

    statsmodels' own has no weights or links, and counts a redundant power. So it fits the larger
    model, and the test is that of `anova`.
    """
    eta = fit.predictor
    if np.ptp(eta) <= 1e-12 * np.abs(eta).max():
        return _UNDEFINED
    z = (eta - eta.mean() * problem.spans_constant(problem.scope.everything())) / eta.std()
    wider = _with_columns(problem, [problem.x, z**2, z**3], problem.scope.intercept)
    larger = problem.family.estimator.fit(replace(wider, weights=problem.weights))
    statistic, log_p = deviance_test(
        problem.family,
        fit.deviance - larger.deviance,
        np.int64(larger.rank - fit.rank),
        larger.estimates.dispersion * larger.df_residual,
        larger.df_residual,
    )
    return float(statistic), float(np.exp(log_p))


def _dispersion(problem: Problem, fit: Fit) -> Outcome:
    if not problem.family.overdispersed(problem.y):
        return None
    pearson = float(problem.pearson(fit.estimates.parameters))
    return pearson / fit.df_residual, special.chdtrc(fit.df_residual, pearson)


def _proportional_hazards(problem: Problem, fit: Fit) -> Outcome:
    """The global test of R's cox.zph: the score for slopes that drift with Kaplan-Meier time."""
    if fit.rank < 2:
        return _UNDEFINED
    kept = np.flatnonzero(fit.estimates.estimated)[1:]
    likelihood: Any = problem.likelihood().on(kept)
    slopes = (fit.estimates.parameters * problem.parameter_norms)[kept]
    times, shares = likelihood.sets.kaplan_meier()
    drift = 1 - np.append(1, shares)[np.searchsorted(times, likelihood.sets.times)]
    drift -= drift.mean()
    plain, crossed, squared = (likelihood.variances(slopes, drift**k) for k in range(3))
    score = drift @ likelihood.schoenfeld_residuals(slopes)
    variance = squared - crossed @ np.linalg.lstsq(plain, crossed, rcond=None)[0]
    statistic = score @ np.linalg.lstsq(variance, score, rcond=None)[0]
    return statistic, special.chdtrc(len(kept), statistic)


def _parallel_slopes(problem: Problem, fit: Fit) -> Outcome:
    """Brant's test: Wald's, that binary models split at each threshold have the same slopes."""
    kept, cuts = np.flatnonzero(fit.estimates.estimated), problem.family.ancillaries + 1
    if len(kept) < 2 or cuts < 2:
        return _UNDEFINED
    family = Binomial(problem.family.link)
    x, weights = problem.x[:, kept] / problem.norms[kept], problem.weights
    slopes, pulls, chances = [], [], []
    for cut in range(cuts):
        below = family.likelihood(x, (problem.y <= cut).astype(float), weights, None, family)
        below = replace(below, offset=None if problem.offset is None else -problem.offset)
        solution = below.solve()
        if not solution.converged or below.separated_rows(solution).any():
            return _UNDEFINED
        eta, factor = (
            below.predictor(solution.parameters),
            below.inverse_factor(solution.parameters),
        )
        slopes.append(solution.parameters[1:])
        pulls.append(
            (factor @ factor.T @ x.T)[1:] * (family.link.slope(eta) / family.variance_at(eta))
        )
        chances.append(family.mean(eta))

    def covariance(one: int, other: int) -> Floats:
        together = below.weighted(chances[min(one, other)] * (1 - chances[max(one, other)]))
        return (pulls[one] * together) @ pulls[other].T

    whole = np.block([[covariance(i, j) for j in range(cuts)] for i in range(cuts)])
    contrasts = np.kron(np.diff(np.eye(cuts), axis=0), np.eye(len(kept) - 1))
    gaps = contrasts @ np.concatenate(slopes)
    statistic = gaps @ np.linalg.solve(contrasts @ whole @ contrasts.T, gaps)
    return (statistic, special.chdtrc(len(gaps), statistic)) if statistic >= 0 else _UNDEFINED


TESTS: dict[str, Callable[[Problem, Fit], Outcome]] = {
    "breusch_pagan": _breusch_pagan,
    "shapiro_wilk": _shapiro_wilk,
    "reset": _reset,
    "dispersion": _dispersion,
    "proportional_hazards": _proportional_hazards,
    "parallel_slopes": _parallel_slopes,
}
