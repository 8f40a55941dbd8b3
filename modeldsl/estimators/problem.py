"""A regression problem as arrays: all that fits and searches need to know."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.estimators.scope import Scope
from modeldsl.families.family import Family
from modeldsl.linalg.arrays import lengths_of, row_squares
from modeldsl.linalg.r_factor import BLOCK_VALUES, r_factor, r_factor_in_blocks
from modeldsl.linalg.updatable_qr import UpdatableQR


def applied(coefficients: Floats, rows: Floats) -> Floats:
    """Each model's value on each row. A wide scope's candidates use few of its columns."""
    is_large = coefficients.ndim == 2 and coefficients.size > 50_000
    if is_large and np.count_nonzero(coefficients) < coefficients.size / 30:
        from scipy.sparse import csr_array

        return csr_array(coefficients) @ rows.T
    return coefficients @ rows.T


@dataclass(frozen=True, eq=False)
class Problem:
    # Gives rows of the design's columns and then the response, each less its `shift`. With an
    # intercept a shift changes no fit, and it keeps a large mean from swamping the variation.
    read: Callable[[slice], Floats]
    shift: Floats
    scope: Scope
    family: Family
    y: Floats
    weights: Floats | None = None
    offset: Floats | None = None
    cells: Sequence[Positions] = ()  # for each term with categories, each row's combination
    groups: Positions | None = None  # each row's fold, where a column gives the folds
    # The same rows, with the design's transforms learnt from only some of them.
    relearn: Callable[[Positions], Problem] | None = None
    stand_in: Floats | None = None  # rows already known to reduce to the same thing

    @classmethod
    def of(
        cls,
        design: Callable[[slice], Floats],
        scope: Scope,
        family: Family,
        y: Floats,
        offset: Floats | None,
    ) -> Problem:
        """`design` builds the given rows afresh, with a spare last column."""
        target = y - offset if family.is_linear and offset is not None else y
        shift = np.zeros(scope.width + 1)

        def read(rows: slice) -> Floats:
            block = design(rows)
            block[:, -1] = target[rows]
            block -= shift
            return block

        if scope.intercept:  # a median, so that one wild value cannot drag the shift along
            sample = np.sort(read(slice(None, None, max(1, len(y) // 31))), axis=0)
            shift[1:] = sample[len(sample) // 2, 1:]
        return cls(read, shift, scope, family, y, offset=offset)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def matrix(self) -> Floats:
        return self.read(slice(None))

    @property
    def x(self) -> Floats:
        return self.matrix[:, :-1]

    @property
    def total_weight(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum())

    @cached_property
    def r_factor(self) -> Floats:
        """A few rows that pose the same weighted least-squares problems."""
        if self.stand_in is not None:
            return r_factor(self.stand_in)
        shape = len(self), len(self.shift)
        if "matrix" in vars(self) or math.prod(shape) <= BLOCK_VALUES:
            return r_factor(self.matrix, self.weights)
        return r_factor_in_blocks(self.read, shape, self.weights)

    @cached_property
    def norms(self) -> Floats:
        """The size against which each column is judged to be redundant."""
        norms = lengths_of(self.r_factor)
        if self.scope.intercept:  # the intercept's row is the only one that a shift changes
            norms = np.hypot(norms, self.r_factor[0, 0] * self.shift)
        return np.where(norms > 0, norms, 1.0)

    @cached_property
    def column_sds(self) -> Floats:
        """Each column's standard deviation, with divisor n, and last the response's."""
        rows = self.r_factor
        if not self.scope.intercept:
            rows = r_factor(np.column_stack([np.ones(len(self)), self.matrix]), self.weights)[:, 1:]
        # Below the constant's row, the reduced rows are those of the centred columns.
        return lengths_of(rows[1:]) / np.sqrt(self.total_weight)

    @cached_property
    def _scaled_rows(self) -> Floats:
        scaled = np.divide(self.r_factor, self.norms, order="F")
        scaled[:, -1] = self.r_factor[:, -1]
        return scaled

    def qr(self, terms: Mask) -> UpdatableQR:
        qr = UpdatableQR(self._scaled_rows.copy(order="F"))
        qr.add(self.scope.columns(terms))
        return qr

    @cached_property
    def perfect_rss(self) -> float:
        """At or below this, a linear model's residuals are rounding error."""
        varying = self.r_factor[self.scope.intercept :, -1]
        return max(1e-22 * float(varying @ varying), (2e-15 * self.norms[-1]) ** 2)

    def predictor(self, coefficients: Floats) -> Floats:
        """The linear predictor, from coefficients on the shifted columns; a row for each model."""
        eta = applied(coefficients, self.x)
        if self.family.is_linear:
            eta += self.shift[-1]
        return eta if self.offset is None else eta + self.offset

    def deviance(self, coefficients: Floats) -> Any:
        """These rows' deviance under each model."""
        if not self.family.is_linear:
            return self.family.deviance(self.y, self.predictor(coefficients), self.weights)
        return row_squares(applied(coefficients, self.r_factor[:, :-1]) - self.r_factor[:, -1])

    def take(self, chosen: Positions, stand_in: Floats | None = None) -> Problem:
        def relearn(learning: Positions) -> Problem:
            assert self.relearn
            return self.relearn(chosen[learning]).take(chosen)

        def part(values: NDArray[Any] | None) -> NDArray[Any] | None:
            return None if values is None else values[chosen]

        return Problem(
            lambda rows: self.matrix.T.take(chosen[rows], axis=1).T,
            self.shift,
            self.scope,
            self.family,
            self.y[chosen],
            part(self.weights),
            part(self.offset),
            [cells[chosen] for cells in self.cells],
            part(self.groups),
            relearn if self.relearn else None,
            stand_in,
        )

    def learnt_from(self, training: Positions) -> Problem:
        return self.relearn(training) if self.relearn else self
