"""The line that would correct a model's predictions, on the scale of its link."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from modeldsl.core.columns import Floats

if TYPE_CHECKING:
    from modeldsl.models.metrics import Scored


def calibration_slope(scored: Scored) -> float:
    """That of the outcomes' regression on the predictor."""
    return _last_coefficient(scored, [scored.predictor], None)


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
