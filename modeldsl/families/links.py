"""Links: from a mean to the linear predictor η, and back."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from modeldsl.core.columns import Floats

_STEEPEST_TAIL = 40.0


class Link:
    name: ClassVar[str]
    in_statsmodels: ClassVar[str]

    def __call__(self, mean: Any) -> Floats:
        raise NotImplementedError

    def inverse(self, eta: Floats) -> Floats:
        raise NotImplementedError

    def slope(self, eta: Floats) -> Floats:
        """The derivative of the inverse."""
        raise NotImplementedError

    def bend(self, eta: Floats) -> Floats:
        """The second derivative of the inverse, for the links that are distributions."""
        raise NotImplementedError

    def log_tails(self, eta: Floats) -> tuple[Floats, Floats]:
        """log(1 - mean) and log(mean), with their digits kept where a chance is near 0 or 1."""
        mean = self.inverse(eta)
        return np.log1p(-mean), np.log(mean)

    def tail_rate(self, eta: Floats) -> Floats | float:
        """How fast the log of a vanishing mean moves with η. It is 0 if η need not run away."""
        return 1.0

    def __reduce__(self) -> str:
        return self.name.upper()  # there is one of each


class _Identity(Link):
    name, in_statsmodels = "identity", "Identity"

    def __call__(self, mean: Any) -> Floats:
        return mean

    def inverse(self, eta: Floats) -> Floats:
        return eta

    def slope(self, eta: Floats) -> Floats:
        return np.ones_like(eta)

    def tail_rate(self, eta: Floats) -> float:
        return 0.0


class _Inverse(Link):
    name, in_statsmodels = "inverse", "InversePower"

    def __call__(self, mean: Any) -> Floats:
        return 1 / mean

    def inverse(self, eta: Floats) -> Floats:
        return 1 / eta

    def slope(self, eta: Floats) -> Floats:
        return -1 / eta**2

    def tail_rate(self, eta: Floats) -> float:
        return 0.0


class _Log(Link):
    name, in_statsmodels = "log", "Log"

    def __call__(self, mean: Any) -> Floats:
        return np.log(mean)

    def inverse(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def slope(self, eta: Floats) -> Floats:
        return np.exp(eta)


class _Logit(Link):
    name, in_statsmodels = "logit", "Logit"

    def __call__(self, mean: Any) -> Floats:
        return np.log(mean / (1 - mean))

    def inverse(self, eta: Floats) -> Floats:
        odds_against = np.negative(eta)
        np.exp(odds_against, out=odds_against)
        odds_against += 1
        return np.reciprocal(odds_against, out=odds_against)

    def slope(self, eta: Floats) -> Floats:
        odds = np.exp(-np.abs(eta))
        return odds / (1 + odds) ** 2

    def bend(self, eta: Floats) -> Floats:
        return -self.slope(eta) * np.tanh(eta / 2)

    def log_tails(self, eta: Floats) -> tuple[Floats, Floats]:
        return -np.logaddexp(0, eta), -np.logaddexp(0, -eta)


class _Probit(Link):
    name, in_statsmodels = "probit", "Probit"

    def __call__(self, mean: Any) -> Floats:
        from scipy.special import ndtri

        return ndtri(mean)

    def inverse(self, eta: Floats) -> Floats:
        from scipy.special import ndtr

        return ndtr(eta)

    def slope(self, eta: Floats) -> Floats:
        return np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi)

    def bend(self, eta: Floats) -> Floats:
        return -eta * self.slope(eta)

    def log_tails(self, eta: Floats) -> tuple[Floats, Floats]:
        from scipy.special import log_ndtr

        return log_ndtr(-eta), log_ndtr(eta)

    def tail_rate(self, eta: Floats) -> Floats:
        return np.clip(np.abs(eta), 1, _STEEPEST_TAIL)


class _ComplementaryLogLog(Link):
    name, in_statsmodels = "cloglog", "CLogLog"

    def __call__(self, mean: Any) -> Floats:
        return np.log(-np.log1p(-mean))

    def inverse(self, eta: Floats) -> Floats:
        return -np.expm1(-np.exp(eta))

    def slope(self, eta: Floats) -> Floats:
        return np.exp(eta - np.exp(eta))

    def bend(self, eta: Floats) -> Floats:
        return -self.slope(eta) * np.expm1(np.minimum(eta, 700))

    def log_tails(self, eta: Floats) -> tuple[Floats, Floats]:
        far = np.minimum(eta + 40, 0)  # out there, the log of the chance is η
        return -np.exp(np.minimum(eta, 700)), far + np.log(self.inverse(np.maximum(eta, -40)))

    def tail_rate(self, eta: Floats) -> Floats:
        return np.clip(np.exp(eta), 1, _STEEPEST_TAIL)


IDENTITY, INVERSE, LOG = _Identity(), _Inverse(), _Log()
LOGIT, PROBIT, CLOGLOG = _Logit(), _Probit(), _ComplementaryLogLog()
LINKS: dict[str, Link] = {
    link.name: link for link in (LOGIT, PROBIT, CLOGLOG, LOG, INVERSE, IDENTITY)
}
