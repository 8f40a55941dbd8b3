"""Finds the rows whose outcome a model foretells without fail, and what that leaves unknown.

At a true maximum Newton's step vanishes. Under separation it goes on moving those rows by about 1,
however long the search has run. They then say nothing of any coefficient's size, so what can be
estimated is just what the other rows determine.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from modeldsl.core.columns import Floats, Mask
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.aliasing import Aliasing

LEAST_DRIFT = 0.1


@dataclass(frozen=True, eq=False)
class Separation:
    aliasing: Aliasing | None  # among the other rows, if there are any

    @classmethod
    def of(cls, problem: Problem, kept: list[int], rows: Mask) -> Separation:
        """`kept` are the fit's columns, and `rows` those that it foretells."""
        if rows.all():
            return cls(None)
        others = problem.take(np.flatnonzero(~rows))
        qr = others.qr(problem.scope.mask())
        qr.add(kept[problem.scope.intercept :])
        # If the other rows determine every column, it is an ancillary parameter that runs away.
        return cls(others.aliasing(qr) if qr.aliased else None)

    def leaves_unknown(self, shifted: Floats) -> Mask:
        """For each row of a design, or difference of rows: whether its fit has no bound."""
        unknown = self.aliasing.broken(shifted) if self.aliasing else shifted != 0
        return unknown.sum(axis=1) > 0
