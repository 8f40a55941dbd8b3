"""The multinomial logit likelihood."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.estimators.likelihood import Likelihood, fit_weighted


@dataclass(frozen=True, eq=False)
class MultinomialLikelihood(Likelihood):
    def _log_odds(self, parameters: Floats) -> Floats:
        """(..., equations, rows), since sums over the levels are quickest that way round."""
        shape = (*parameters.shape[:-1], self.x.shape[1], self.family.equations)
        slopes = parameters.reshape(shape).swapaxes(-1, -2)
        flat = slopes.reshape(-1, self.x.shape[1]) if slopes.size else slopes
        return (flat @ self.x.T).reshape(*slopes.shape[:-1], len(self.y))

    def _softmax(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """The log odds, the chances of all levels but the first, and the log of the odds' sum."""
        eta = self._log_odds(parameters)
        top = np.maximum(eta.max(axis=-2, keepdims=True), 0)
        odds = np.exp(eta - top)
        total = odds.sum(axis=-2, keepdims=True) + np.exp(-top)
        return eta, odds / total, (np.log(total) + top)[..., 0, :]

    @property
    def _outcomes(self) -> Floats:
        return self.family.shares(self.y).T[1:]

    def deviance(self, parameters: Floats) -> Any:
        eta, _, log_total = self._softmax(parameters)
        return 2 * self.weighted(log_total - (eta * self._outcomes).sum(axis=-2)).sum(axis=-1)

    def _scores(self, parameters: Floats) -> Floats:
        return self.weighted(self._outcomes - self._softmax(parameters)[1])

    def gradient(self, parameters: Floats) -> Floats:
        scores = self._scores(parameters)
        sums = (scores.reshape(-1, len(self.y)) @ self.x).reshape(
            *scores.shape[:-1], self.x.shape[1]
        )
        return sums.swapaxes(-1, -2).reshape(parameters.shape)

    def row_scores(self, parameters: Floats) -> Floats:
        return self._crossed(self._scores(parameters))

    def _crossed(self, by_equation: Floats) -> Floats:
        return (self.x[:, :, None] * by_equation.T[:, None, :]).reshape(len(self.y), -1)

    def information(self, parameters: Floats) -> Floats:
        chances, equations = self._softmax(parameters)[1], self.family.equations
        crossed = self._crossed(chances * np.sqrt(self.prior_weights))
        information = -crossed.T @ crossed
        for each, chance in enumerate(chances):
            own = slice(each, None, equations)
            information[own, own] = (self.x.T * self.weighted(chance * (1 - chance))) @ self.x
        return information

    def start(self) -> Floats:
        return np.zeros(self.size)

    def drift(self, parameters: Floats, step: Floats) -> Floats:
        return np.abs(self._log_odds(step)).max(axis=0)

    def backend(self, design: Any, y: Any) -> Any:
        from statsmodels.discrete.discrete_model import MNLogit

        return MNLogit(y, design)

    def _fit_backend(self, start: Floats, is_warm: bool) -> tuple[Floats, Floats]:
        model = self.backend(self.x, self.y)
        if self.weights is None:
            results = model.fit(start, maxiter=50, disp=False)
            estimates, covariance = results.params.ravel("F"), results.normalized_cov_params
        else:
            estimates, covariance = fit_weighted(model, self.weights, start)
        ours = np.arange(self.size).reshape(self.family.equations, -1).T.ravel()  # by column
        return estimates[ours], covariance[np.ix_(ours, ours)]
