"""The one rule for when the data cannot tell two models apart."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from modeldsl.core.columns import Floats, Positions

NEAR_TIE = 2.0  # of AIC and its kin


class Difference(NamedTuple):
    """A model's mean loss on held-out rows, less that of the best model on the same rows."""

    mean: float
    std_error: float

    @property
    def is_near_tie(self) -> bool:
        return self.mean <= self.std_error


def paired_difference(
    losses: Floats, best: Floats, weights: Floats | None = None, groups: Positions | None = None
) -> Difference:
    """With `groups`, it is they and not the rows that are taken to be independent."""
    gaps = losses - best
    shares = np.full(len(gaps), 1 / len(gaps)) if weights is None else weights / weights.sum()
    mean = float(shares @ gaps)
    parts = shares * (gaps - mean)
    if groups is not None:
        parts = np.bincount(np.unique(groups, return_inverse=True)[1], parts)
    variance = np.sum(parts**2) * len(parts) / max(len(parts) - 1, 1)
    return Difference(mean, float(np.sqrt(variance)))
