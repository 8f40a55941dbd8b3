"""Measures a problem for the criteria."""

from __future__ import annotations

import numpy as np

from modeldsl.estimators.problem import Problem
from modeldsl.search.criteria import CriterionContext
from modeldsl.search.scorers import in_sample_scorer


def criterion_context(problem: Problem, centred: bool) -> CriterionContext:
    """`centred` says whether R² is measured about the mean, or about zero."""
    target, weights = problem.target, 1.0 if problem.weights is None else problem.weights
    target = target - (weights * target).sum() / problem.total_weight if centred else target
    return CriterionContext(
        len(problem),
        problem.family,
        problem.family.sample_size(problem.y, problem.weights),
        problem.total_weight,
        problem.family.loglik_constant(problem.y, problem.weights),
        float((weights * target) @ target),
        len(problem) - centred,
    )


def scope_dispersion(problem: Problem) -> float:
    """NaN if the whole scope leaves no residual degree of freedom."""
    scorer = in_sample_scorer(problem, problem.scope.everything())
    full = scorer.current()
    spare = len(problem) - full.rank
    return float(scorer.pearson(full)) / spare if spare else np.nan
