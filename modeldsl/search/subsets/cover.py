"""Finds a diagonal matrix that covers a covariance matrix V: their difference is positive definite.

The cover of least weighted trace is the dual of a max-cut relaxation. A few rounds of power
iteration on that give its shape, and a Cholesky factorisation proves a multiple of the shape valid.
"""

from __future__ import annotations

import functools

import numpy as np
from scipy.linalg import lapack

from modeldsl.core.columns import Floats
from modeldsl.linalg.arrays import diagonals_of, row_squares
from modeldsl.search.subsets.stacks import single

_RANK = 16  # of the max-cut relaxation's solution
_POWER_STEPS = 8
_MULTIPLES = (1.015, 1.03, 1.06, 1.1, 1.2, 1.5)  # of the shape, tried in turn
_ROUNDING = 1 + 1e-9


def tight_cover(covariance: Floats, weights: Floats) -> Floats:
    """For (m, w, w) matrices, (m, w) diagonals that are tightest where the weights are large."""
    # Any shape can be made valid, so single precision will do for it.
    weighted, scale = single(covariance), single(np.sqrt(weights))
    weighted *= scale[:, :, None]
    weighted *= scale[:, None, :]
    directions = weighted @ _random_directions(covariance.shape[1])
    for _ in range(_POWER_STEPS):
        directions /= np.sqrt(row_squares(directions))[:, :, None]
        directions = weighted @ directions
    return _least_multiple(np.sqrt(row_squares(directions)) / weights, covariance)


@functools.cache
def _random_directions(width: int) -> Floats:
    return single(np.random.default_rng(0).normal(size=(width, _RANK)))


def _least_multiple(shape: Floats, covariance: Floats) -> Floats:
    cover, pending = np.empty_like(shape), np.arange(len(shape))
    for multiple in _MULTIPLES:
        cover[pending] = multiple * shape[pending]
        excess = covariance[pending]
        excess *= -_ROUNDING
        diagonals_of(excess)[...] += cover[pending]
        # LAPACK is asked about each alone, since NumPy would fail the whole stack for one.
        failed = [lapack.dpotrf(each.T, lower=1, clean=0, overwrite_a=1)[1] for each in excess]
        if not len(pending := pending[np.flatnonzero(failed)]):
            return cover
    root = np.sqrt(shape[pending])
    scaled = covariance[pending] / root[:, :, None] / root[:, None, :]
    cover[pending] = _ROUNDING * np.linalg.eigvalsh(scaled)[:, -1:] * shape[pending]
    return cover
