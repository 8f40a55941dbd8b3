"""The three kinds of response, each with its canonical link."""

from __future__ import annotations

from typing import Any

import numpy as np

from modeldsl.core.columns import Floats


class Family:
    """A linear model. Predictions may be a vector, or a row of them for each of many models."""

    name = "gaussian"
    kind = "linear"
    is_linear = True

    def mean(self, eta: Floats) -> Floats:
        return eta

    def link(self, mean: Any) -> Floats:
        return mean

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        return (y - eta) ** 2

    def deviance(self, y: Floats, eta: Floats, weights: Floats | None) -> Any:
        each = self.unit_deviance(y, eta)
        return each.sum(axis=-1) if weights is None else each @ weights

    def loglik_constant(self, y: Floats, weights: Floats | None) -> float:
        """The part of the log-likelihood that is the same for every model of these rows."""
        return 0.0 if weights is None else float(np.log(weights).sum() / 2)


class Binomial(Family):
    name = "binomial"
    kind = "logistic"
    is_linear = False

    def mean(self, eta: Floats) -> Floats:
        odds_against = np.negative(eta)
        np.exp(odds_against, out=odds_against)
        odds_against += 1
        return np.reciprocal(odds_against, out=odds_against)

    def link(self, mean: Any) -> Floats:
        return np.log(mean / (1 - mean))

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        # Written so that nothing overflows or cancels when a prediction is almost certain.
        surprise = np.log1p(np.exp(-np.abs(eta)))
        surprise += np.maximum(eta, 0) - y * eta
        if ((y > 0) & (y < 1)).any():
            surprise += _x_log_x(y) + _x_log_x(1 - y)
        return 2 * surprise

    def loglik_constant(self, y: Floats, weights: Floats | None) -> float:
        from scipy.special import gammaln

        if weights is None:
            return 0.0
        hits, misses = weights * y, weights * (1 - y)
        ways = gammaln(weights + 1) - gammaln(hits + 1) - gammaln(misses + 1)
        return float(np.sum(ways + weights * (_x_log_x(y) + _x_log_x(1 - y))))


class Poisson(Family):
    name = "poisson"
    kind = "Poisson"
    is_linear = False

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def link(self, mean: Any) -> Floats:
        return np.log(mean)

    def variance(self, mean: Floats) -> Floats:
        return mean

    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        return 2 * (_x_log_x(y) - y - y * eta + np.exp(eta))

    def loglik_constant(self, y: Floats, weights: Floats | None) -> float:
        from scipy.special import gammaln

        each = _x_log_x(y) - y - gammaln(y + 1)
        return float(each.sum() if weights is None else each @ weights)


def _x_log_x(x: Floats) -> Floats:
    return x * np.log(np.maximum(x, 1e-300))


GAUSSIAN, BINOMIAL, POISSON = Family(), Binomial(), Poisson()
FAMILIES = {family.name: family for family in (GAUSSIAN, BINOMIAL, POISSON)}
