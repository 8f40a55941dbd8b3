"""Fits a linear model with statsmodels.

It gets only independent columns, centred and scaled, since it would split a slope between
duplicates and lose a column that is merely tiny. And it gets the R factor in place of the rows,
which has the same solution and spares it a singular value decomposition of all the data.
"""

from __future__ import annotations

import numpy as np

from modeldsl.estimators.fit import Estimates, Fit
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.arrays import lengths_of, scattered
from modeldsl.linalg.threads import threads_for


class LeastSquares:
    def fit(self, problem: Problem) -> Fit:
        from statsmodels.regression.linear_model import OLS

        x, target, width = problem.compact_x, problem.target, problem.scope.width
        qr = problem.qr(problem.scope.everything())
        slopes, factor = np.zeros(width), np.zeros((width, 0))
        if qr.rank:
            lengths = lengths_of(qr.triangle)
            scale = lengths * problem.norms[qr.kept]
            model = OLS(qr.work[: qr.rank, -1], qr.triangle / lengths, hasconst=False)
            with threads_for(qr.rank**3):
                results = model.fit()
            slopes = scattered(results.params / scale, qr.kept, width)
            factor = scattered(model.pinv_wexog / scale[:, None], qr.kept, width)
        weights = 1.0 if problem.weights is None else problem.weights
        # One correction from the true residuals wins back what the reduction rounded away.
        slopes += factor @ (factor.T @ ((weights * (target - x @ slopes)) @ x))
        residuals = target - x @ slopes
        is_perfect = qr.rss <= problem.perfect_rss
        rss = 0.0 if is_perfect else float((weights * residuals) @ residuals)
        estimates = Estimates(
            problem.family,
            problem.shift,
            slopes,
            np.isin(np.arange(width), qr.kept),
            aliasing=problem.aliasing(qr) if qr.aliased else None,
        )
        return Fit(estimates, problem.y - residuals, rss, factor, is_perfect).with_dispersion(rss)
