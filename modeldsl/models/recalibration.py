"""The line that would correct a model's predictions, on the scale of its link."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from modeldsl.core.columns import Floats

if TYPE_CHECKING:
    from modeldsl.models.metrics import Scored

_WIDEST = 600  # a range of log hazards whose exponentials stay above 0
_FLAT = 1e-9  # a smaller change in a slope or a deviance is none


def calibration_slope(scored: Scored) -> float:
    """That of the outcomes' regression on the predictor."""
    if scored.folds is not None and not scored.family.rows_are_independent_terms:
        return _slope_within_folds(scored)
    return _last_coefficient(scored, [scored.predictor], None)


def _slope_within_folds(scored: Scored) -> float:
    """Two fits have no common scale of hazards, so each fold is a stratum."""
    from scipy.optimize import minimize_scalar

    def deviance(slope: float) -> float:
        return float(replace(scored, predictor=slope * scored.predictor).losses().sum())

    spread = np.max([np.ptp(fold.predictor) for fold in scored.by_fold()])
    if not 0 < spread < np.inf:
        return np.nan
    ends = -_WIDEST / spread, _WIDEST / spread
    best = minimize_scalar(deviance, bounds=ends, options={"xatol": _FLAT})
    return float(best.x) if best.fun < min(map(deviance, ends)) - _FLAT else np.nan


def calibration_intercept(scored: Scored) -> float:
    """That of the same regression with its slope held at 1."""
    return _last_coefficient(scored, [], scored.predictor)


def _last_coefficient(scored: Scored, columns: list[Floats], offset: Floats | None) -> float:
    from modeldsl.estimators.problem import Problem  # `--check` reads the metrics without SciPy
    from modeldsl.estimators.scope import Scope

    family, ones = scored.family, np.ones(len(scored))
    if family.lacking(scored.y) or not np.isfinite(scored.predictor).all():
        return np.nan
    design = np.column_stack([ones, *columns, ones])  # the last column is spare
    scope = Scope([range(1, 2)] * len(columns), intercept=True)
    problem = Problem.of(lambda rows: design[rows].copy("F"), scope, family, scored.y, offset)
    fit = family.estimator.fit(replace(problem, weights=scored.weights))
    is_found = fit.converged and fit.estimates.estimated[-1] and not fit.estimates.separation
    return float(fit.estimates.coefficients[-1, 0]) if is_found else np.nan
