"""Curves that are learnt from training values and then evaluated anywhere. They are plain data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from modeldsl.core.columns import Floats


@dataclass(frozen=True, eq=False)
class OrthogonalPolynomial:
    """R's `poly`: each power, less its projection on the lower ones, scaled to length 1."""

    centre: float
    spread: float
    # (degree + 1, degree + 1). Column k has the weights of the lower polynomials, and then the
    # length of the k-th. That is 0 if training had too few distinct values for it.
    weights: Floats

    @classmethod
    def learn(cls, training: Floats, size: float) -> OrthogonalPolynomial:
        degree = int(size)
        centre = float(training.mean())
        spread = float(np.abs(training - centre).max()) or 1.0
        curve = cls(centre, spread, np.zeros((degree + 1, degree + 1)))
        curve.weights[0, 0] = np.sqrt(len(training))
        curve._columns(training, learnt_degrees=min(degree, len(np.unique(training)) - 1))
        return curve

    def __call__(self, x: Floats) -> Floats:
        return self._columns(x, learnt_degrees=0)

    def _columns(self, x: Floats, learnt_degrees: int) -> Floats:
        scaled, weights = (x - self.centre) / self.spread, self.weights
        columns = np.zeros((len(x), len(weights)), order="F")
        columns[:, 0] = 1 / weights[0, 0]
        for k in range(1, len(weights)):
            lower, raised = columns[:, :k], scaled * columns[:, k - 1]
            if k <= learnt_degrees:
                for _ in range(2):  # the second pass removes the rounding error of the first
                    weights[:k, k] += lower.T @ (raised - lower @ weights[:k, k])
                weights[k, k] = np.linalg.norm(raised - lower @ weights[:k, k])
            if weights[k, k]:
                columns[:, k] = (raised - lower @ weights[:k, k]) / weights[k, k]
        return columns[:, 1:]


@dataclass(frozen=True, eq=False)
class NaturalSpline:
    """R's `ns`: cubic between knots at quantiles, and straight beyond the training range."""

    knots: Floats  # with each end four times
    weights: Floats  # (B-splines, df)

    @classmethod
    def learn(cls, training: Floats, size: float) -> NaturalSpline:
        from scipy.interpolate import BSpline

        df = int(size)
        low, high = training.min(), training.max()
        if low == high:  # in a fold; any knots will do
            return cls(np.repeat([0.0, 1.0], 4), np.zeros((4, df)))
        inner = np.quantile(training, np.arange(1, df) / df)
        inner = inner[(low < inner) & (inner < high)]  # ties can push a knot onto the boundary
        knots = np.concatenate([[low] * 4, inner, [high] * 4])
        splines = np.eye(len(knots) - 4)[:, 1:]
        bending = BSpline(knots, splines, 3)([low, high], nu=2)
        unbent = np.linalg.qr(bending.T, mode="complete")[0][:, 2:]
        return cls(knots, np.pad(splines @ unbent, [(0, 0), (0, df - 1 - len(inner))]))

    def __call__(self, x: Floats) -> Floats:
        from scipy.interpolate import BSpline

        curve = BSpline(self.knots, self.weights, 3)
        within = np.clip(x, self.knots[0], self.knots[-1])
        return curve(within) + (x - within)[:, None] * curve(within, nu=1)


@dataclass(frozen=True, eq=False)
class CubicSpline:
    """R's `bs`: cubic between given knots, with the end pieces going on past the training range."""

    knots: Floats  # with each end four times

    @classmethod
    def learn(cls, training: Floats, *inner: float) -> CubicSpline:
        margin = 1e-6 * (np.ptp([*inner, training.min(), training.max()]) or 1)  # for a fold
        low, high = min(training.min(), inner[0] - margin), max(training.max(), inner[-1] + margin)
        return cls(np.array([*[low] * 4, *inner, *[high] * 4]))

    @property
    def weights(self) -> Floats:
        """(B-splines, columns). The first is left to the intercept."""
        return np.eye(len(self.knots) - 4)[:, 1:]

    def __call__(self, x: Floats) -> Floats:
        from scipy.interpolate import BSpline

        return BSpline(self.knots, self.weights, 3)(x)


Curve = OrthogonalPolynomial | NaturalSpline | CubicSpline
BASES: dict[str, Callable[..., Curve]] = {
    "poly": OrthogonalPolynomial.learn,
    "spline": NaturalSpline.learn,
    "bspline": CubicSpline.learn,
}
