"""Fits any family that has a likelihood.

statsmodels gets independent columns, recombined so that its solvers lose no digits. Newton's
method, our kernel, finds the maximum first. For a GLM that is a warm start. It is the answer itself
under separation, where statsmodels divides by 0, for a sparse design, and for the likelihoods that
statsmodels differentiates numerically or row by row.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.estimators import kernels, newton
from modeldsl.estimators.fit import Estimates, Fit
from modeldsl.estimators.likelihood import Likelihood
from modeldsl.estimators.newton import Solution
from modeldsl.estimators.problem import Problem
from modeldsl.estimators.separation import Separation
from modeldsl.linalg.arrays import scattered
from modeldsl.linalg.threads import threads_for


class MaximumLikelihood:
    def fit(self, problem: Problem) -> Fit:
        whole = problem.likelihood()
        qr = problem.qr(problem.scope.everything())
        likelihood, places = whole.on(qr.kept), whole.places(qr.kept)
        with threads_for(likelihood.x.size * len(places)):
            solution, factor = _solved(likelihood)
        separated = likelihood.separated_rows(solution)
        scale = problem.parameter_norms[places]
        factor = scattered(factor / scale[:, None], places, whole.size)
        estimates = Estimates(
            likelihood.fitted_family(solution.parameters),
            problem.shift,
            scattered(solution.parameters / scale, places, whole.size),
            np.isin(np.arange(problem.scope.width), qr.kept),
            factor,
            aliasing=problem.aliasing(qr) if qr.aliased else None,
            separation=Separation.of(problem, qr.kept, separated) if separated.any() else None,
        )
        found = Fit(
            estimates,
            likelihood.predictor(solution.parameters),
            max(float(likelihood.deviance(solution.parameters)), 0.0),
            factor,
            converged=solution.converged,
            separated_rows=separated if separated.any() else None,
        )
        if not problem.family.estimates_dispersion:
            return found
        pearson = float(problem.pearson(estimates.parameters))
        if pearson <= likelihood.perfect:
            return replace(found, deviance=0.0, is_perfect=True).with_dispersion(0.0)
        return found.with_dispersion(pearson)


def _solved(likelihood: Likelihood) -> tuple[Solution, Floats]:
    """The maximum, and a factor of the inverse information there."""
    if not likelihood.x.shape[1] or kernels.are_on():
        solution = likelihood.solve()
        if not likelihood.suits_statsmodels(solution):
            return solution, likelihood.covariance_factor(solution.parameters)
        parameters, factor = likelihood.by_statsmodels(solution.parameters, is_warm=True)
        return solution._replace(parameters=parameters), factor
    parameters, factor = likelihood.by_statsmodels(likelihood.start(), is_warm=False)
    return newton.assessed(likelihood, parameters), factor
