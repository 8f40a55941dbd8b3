"""Curves that are learnt from training values and then evaluated anywhere."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from modeldsl.core.columns import Floats

Curve = Callable[[Floats], Floats]


def orthogonal_polynomial(training: Floats, degree: int) -> Curve:
    """R's `poly`: each power, less its projection on the lower ones, scaled to length 1."""
    centre = training.mean()
    spread = np.abs(training - centre).max() or 1.0
    degrees = min(degree, len(np.unique(training)) - 1)  # a fold may have too few values for all
    weights = np.zeros((degree + 1, degree + 1))

    def evaluate(x: Floats, learning: bool = False) -> Floats:
        scaled = (x - centre) / spread
        columns = np.zeros((len(x), degree + 1), order="F")
        columns[:, 0] = 1 / np.sqrt(len(training))
        for k in range(1, degrees + 1):
            lower, raised = columns[:, :k], scaled * columns[:, k - 1]
            if learning:
                for _ in range(2):  # the second pass removes the rounding error of the first
                    weights[:k, k] += lower.T @ (raised - lower @ weights[:k, k])
                weights[k, k] = np.linalg.norm(raised - lower @ weights[:k, k])
            columns[:, k] = (raised - lower @ weights[:k, k]) / weights[k, k]
        return columns[:, 1:]

    evaluate(training, learning=True)
    return evaluate


def natural_spline(training: Floats, df: int) -> Curve:
    """R's `ns`: cubic between knots at quantiles, and straight beyond the training range."""
    from scipy.interpolate import BSpline

    low, high = training.min(), training.max()
    inner = np.quantile(training, np.arange(1, df) / df)
    inner = inner[(low < inner) & (inner < high)]  # ties can push a knot onto the boundary
    if low == high:
        return lambda x: np.zeros((len(x), df))
    knots = np.concatenate([[low] * 4, inner, [high] * 4])
    splines = np.eye(len(knots) - 4)[:, 1:]
    bending = BSpline(knots, splines, 3)([low, high], nu=2)
    unbent = np.linalg.qr(bending.T, mode="complete")[0][:, 2:]
    curve = BSpline(knots, np.pad(splines @ unbent, [(0, 0), (0, df - 1 - len(inner))]), 3)

    def evaluate(x: Floats) -> Floats:
        within = np.clip(x, low, high)
        return curve(within) + (x - within)[:, None] * curve(within, nu=1)

    return evaluate


BASES = {"poly": orthogonal_polynomial, "spline": natural_spline}
