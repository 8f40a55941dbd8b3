"""The covariance behind every interval and test: classical, robust or clustered."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.fit import Fit
from modeldsl.estimators.likelihood import factor_of
from modeldsl.estimators.problem import Problem
from modeldsl.inference.influence import EXACTLY_FITTED, influence, row_scores, working_regression


class ExactlyFittedRow(ScriptError):
    def __init__(self, position: int, row: str = "a row") -> None:
        super().__init__(
            f"Robust errors are undefined: {row} is fitted exactly, as the only one of its kind.",
            "Merge rare levels, or `filter` that row out.",
        )
        self.position = position


@dataclass(frozen=True)
class Covariance:
    robust: bool = False
    cluster: str | None = None  # the column, whose values the problem has

    @property
    def is_classical(self) -> bool:
        return not self.robust and not self.cluster

    def fit(self, problem: Problem) -> Fit:
        return self.applied(problem, problem.family.estimator.fit(problem))

    def applied(self, problem: Problem, fit: Fit) -> Fit:
        if self.is_classical or fit.is_perfect or not fit.rank:
            return fit
        assert fit.unscaled_factor is not None
        meat, df = _clustered(problem, fit) if self.cluster else _robust(problem, fit)
        estimates = replace(
            fit.estimates,
            covariance_factor=fit.unscaled_factor @ factor_of(meat),
            df=problem.family.sandwich_df(df),
        )
        return replace(fit, estimates=estimates)


def _robust(problem: Problem, fit: Fit) -> tuple[Floats, int]:
    """HC3. A family with no leverage gets the plain sandwich, as in R's coxph."""
    if not problem.family.has_leverage:
        scores = row_scores(problem, fit)
        return scores.T @ scores, fit.df_residual
    if (alone := influence(problem, fit).leverage > EXACTLY_FITTED).any():
        raise ExactlyFittedRow(int(alone.argmax()))
    return working_regression(problem, fit).cov_HC3, fit.df_residual


def _clustered(problem: Problem, fit: Fit) -> tuple[Floats, int]:
    """The defaults of R's vcovCL."""
    from statsmodels.stats.sandwich_covariance import S_crosssection

    assert problem.clusters is not None
    distinct, clusters = np.unique(problem.clusters, return_inverse=True)
    if (count := len(distinct)) < 2:
        raise ScriptError(
            "Clustered errors need at least two clusters, and these rows have one.",
            "Cluster by a column with many values.",
        )
    scores = row_scores(problem, fit)
    meat = S_crosssection(scores, clusters) * count / (count - 1)
    if np.trace(meat) < 1e-10 * np.vdot(scores, scores):
        raise ScriptError(
            "Clustered errors are undefined: the model fits each cluster's average exactly.",
            "Cluster by a finer column than the model's categories, or use `robust`.",
        )
    return meat * problem.family.cluster_correction(len(problem), fit.df_residual), count - 1
