"""Regression on the first few principal components, or partial least squares components."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.penalized.basis import Principal, Standardized
from modeldsl.estimators.penalized.loss import loss_of
from modeldsl.estimators.problem import Problem

_SPENT = 1e-13  # of the first covariance with the response: what is left is rounding


def _principal(spreads: Floats, target: Floats, count: int) -> Floats:
    return np.tri(count + 1, len(target), -1) * (target / spreads)


def _partial(spreads: Floats, target: Floats, count: int) -> Floats:
    """Each component is the combination that covaries most with what the others left over."""
    fits, scores = np.zeros((count + 1, len(target))), np.zeros((count, len(target)))
    left, least = target, _SPENT * np.linalg.norm(spreads * target)
    for done in range(count):
        if np.linalg.norm(spreads * left) <= least:
            fits[done:] = fits[done]
            break
        score = spreads**2 * left
        for _ in range(2):  # the second pass takes out the first one's rounding
            score -= scores[:done] @ score @ scores[:done]
        scores[done] = score / np.linalg.norm(score)
        left = left - scores[done] * (scores[done] @ left)
        fits[done + 1] = (target - left) / spreads
    return fits


# On principal axes the design is diagonal. Each method takes that diagonal and the response there,
# and gives the slopes with 0 to `count` components: (count + 1, axes).
METHODS: dict[str, Callable[[Floats, Floats, int], Floats]] = {"pcr": _principal, "pls": _partial}


class ComponentPath:
    """The fits on standardised columns. Past `rank` components, each is the least-squares fit."""

    def __init__(self, problem: Problem, method: str) -> None:
        self.loss, self._method = loss_of(problem), METHODS[method]
        if not self.loss.is_quadratic:
            raise ScriptError(
                f"`{method}` fits only linear models.", "Use `ridge` or `lasso` for this family."
            )
        self.basis = Principal(Standardized(problem, self.loss))
        self.rank = len(self.basis.variances)

    def _slopes(self, counts: range) -> Floats:
        free, products = np.split(self.basis.columns @ self.loss.target, [self.basis.free])
        spreads = np.sqrt(self.basis.variances)
        slopes = self._method(spreads, products / spreads, min(counts[-1], self.rank))
        return np.hstack([np.tile(free, (len(counts), 1)), slopes[np.minimum(counts, self.rank)]])

    def coefficients(self, count: int) -> Floats:
        """For `Problem.predictor`."""
        slopes = self._slopes(range(count, count + 1))
        return self.basis.coefficients(np.arange(slopes.shape[1]), slopes)[0]

    def explained(self, most: int) -> tuple[Floats, Floats]:
        """The shares of the columns' variance, and of the response's, in 1 to `most` components."""
        free, variances = self.basis.free, self.basis.variances
        slopes = self._slopes(range(most + 1))
        scores = np.diff(slopes[:, free:], axis=0) ** 2 * variances  # each one's, squared
        held = np.nan_to_num(scores @ variances / scores.sum(axis=1))
        left = self.loss.deviance(slopes @ self.basis.columns)
        return held.cumsum() / variances.sum(), 1 - left[1:] / left[0]

    def errors(self, test: Problem, counts: range) -> Floats:
        """The mean squared error on other rows, with each number of components."""
        loss = loss_of(test)
        return loss.held_out_deviance(
            self._slopes(counts) @ self.basis.at(self.basis.everything, loss.design)
        )
