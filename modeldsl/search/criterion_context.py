"""Measures a problem for the criteria."""

from __future__ import annotations

from functools import cache

import numpy as np

from modeldsl.core.columns import Mask
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.updatable_qr import TOLERANCE, shares_outside
from modeldsl.search.criteria import CriterionContext


def criterion_context(problem: Problem, centred: bool) -> CriterionContext:
    """`centred` says whether R² is measured about the mean, or about zero."""

    @cache
    def full_variance() -> float:
        full = problem.qr(problem.scope.everything())
        spare = len(problem) - full.rank
        return max(full.rss, problem.perfect_rss) / spare if spare else np.nan

    if centred and not problem.scope.intercept:
        total = problem.column_sds[-1] ** 2 * problem.total_weight
    else:
        varying = problem.r_factor[problem.scope.intercept :, -1]
        total = varying @ varying
    return CriterionContext(
        len(problem),
        problem.family.is_linear,
        problem.family.loglik_constant(problem.y, problem.weights),
        float(total),
        len(problem) - centred,
        full_variance,
    )


def spans_constant(problem: Problem, model: Mask) -> bool:
    """True with an intercept, and for `0 + category`, whose indicators add up to one."""
    if problem.scope.intercept or not model.any():
        return problem.scope.intercept
    columns = problem.x[:, problem.scope.columns(model)]
    return bool(shares_outside(columns, np.ones(len(problem)))[0] < TOLERANCE)
