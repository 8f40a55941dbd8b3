"""How a design's redundant columns follow from the others, and so what its fit cannot tell."""

from __future__ import annotations

import numpy as np

from modeldsl.core.columns import Floats, Mask
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.updatable_qr import UpdatableQR


class Aliasing:
    def __init__(self, problem: Problem, qr: UpdatableQR | None = None) -> None:
        """By default the ties are among all the problem's columns."""
        qr = qr or problem.qr(problem.scope.everything())
        self._kept, self._aliased, self._norms = qr.kept, qr.aliased, problem.norms[:-1]
        self._least = problem.total_weight**-0.5
        self._weights = np.zeros((qr.rank, 0))
        if qr.aliased:
            self._weights = qr.inverse @ qr.work[: qr.rank, qr.aliased]

    def broken(self, shifted: Floats) -> Mask:
        """For other rows, or differences of rows: where a redundant column goes its own way."""
        found = np.zeros(shifted.shape, bool)
        if self._aliased:
            scaled = shifted / self._norms
            kept = scaled[:, self._kept]
            gaps = np.abs(scaled[:, self._aliased] - kept @ self._weights)
            sizes = np.abs(kept) @ np.abs(self._weights) + self._least
            found[:, self._aliased] = gaps > 1e-7 * sizes
        return found
