"""How a design's redundant columns follow from the others, and so what its fit cannot tell."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.linalg.updatable_qr import UpdatableQR

_DEPARTURE = 1e-7  # the share of its size by which a row may miss a dependency and still follow it


@dataclass(frozen=True, eq=False)
class Aliasing:
    kept: Positions
    aliased: Positions
    norms: Floats  # (columns,): what each was divided by
    weights: Floats  # (kept, aliased): each redundant column as a sum of the kept ones
    least: float  # the size of a typical row, on that scale

    @classmethod
    def of(cls, qr: UpdatableQR, norms: Floats, total_weight: float) -> Aliasing:
        weights = np.zeros((qr.rank, 0))
        if qr.aliased:
            weights = qr.inverse @ qr.work[: qr.rank, qr.aliased]
        kept, aliased = np.array(qr.kept, np.intp), np.array(qr.aliased, np.intp)
        return cls(kept, aliased, norms, weights, total_weight**-0.5)

    def broken(self, shifted: Floats) -> Mask:
        """For other rows, or differences of rows: where a redundant column goes its own way."""
        found = np.zeros(shifted.shape, bool)
        if len(self.aliased):
            scaled = shifted / self.norms
            kept = scaled[:, self.kept]
            gaps = np.abs(scaled[:, self.aliased] - kept @ self.weights)
            sizes = np.abs(kept) @ np.abs(self.weights) + self.least
            found[:, self.aliased] = gaps > _DEPARTURE * sizes
        return found
