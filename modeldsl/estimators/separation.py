"""Finds the rows whose outcome a model foretells without fail, and what that leaves unknown.

At a true maximum Newton's step vanishes. Under separation it goes on moving those rows by about 1,
however long the search has run. They then say nothing of any coefficient's size, so what can be
estimated is just what the other rows determine.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from modeldsl.core.columns import Floats, Mask
from modeldsl.estimators.aliasing import Aliasing
from modeldsl.estimators.problem import Problem


@dataclass(frozen=True)
class Separation:
    rows: Mask
    aliasing: Aliasing | None  # among the other rows, if there are any

    def leaves_unknown(self, shifted: Floats) -> Mask:
        """For each row of a design, or difference of rows: whether its fit has no bound."""
        unknown = self.aliasing.broken(shifted) if self.aliasing else shifted != 0
        return unknown.sum(axis=1) > 0


def separation_of(problem: Problem, kept: list[int], last_step: Floats) -> Separation | None:
    """`kept` are the fit's columns, and `last_step` is in each row's linear predictor."""
    if not (rows := np.abs(last_step) > 0.1).any():
        return None
    if rows.all():
        return Separation(rows, None)
    others = problem.take(np.flatnonzero(~rows))
    qr = others.qr(problem.scope.mask())
    qr.add(kept[problem.scope.intercept :])
    return Separation(rows, Aliasing(others, qr))
