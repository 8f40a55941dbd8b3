"""A regression problem as arrays: all that fits and searches need to know."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.estimators import kernels
from modeldsl.estimators.marks import UNMARKED, Marks, if_repeated
from modeldsl.estimators.scope import Scope
from modeldsl.linalg.aliasing import Aliasing
from modeldsl.linalg.arrays import lengths_of, row_squares
from modeldsl.linalg.r_factor import BLOCK_VALUES, r_factor, r_factor_in_blocks, times
from modeldsl.linalg.updatable_qr import TOLERANCE, UpdatableQR, shares_outside

if TYPE_CHECKING:
    from modeldsl.estimators.likelihood import Likelihood
    from modeldsl.families.family import Family

_ROUNDING = 1e-14  # the share of a column's uncentred norm that may be rounding error


def applied(coefficients: Floats, rows: Floats) -> Floats:
    """Each model's value on each row. A wide scope's candidates use few of its columns."""
    is_large = coefficients.ndim == 2 and coefficients.size > 50_000
    if (
        is_large
        and isinstance(rows, np.ndarray)
        and np.count_nonzero(coefficients) < coefficients.size / 30
    ):
        from scipy.sparse import csr_array

        return csr_array(coefficients) @ rows.T
    return coefficients @ rows.T


def predictor_of(
    family: Family, parameters: Floats, x: Floats, offset: Floats | float | None
) -> Floats:
    """Each row's predictor; with a row of parameters for each model, a stack of them."""
    columns, equations = x.shape[1], family.equations
    slopes, ancillary = (
        parameters[..., : columns * equations],
        parameters[..., columns * equations :],
    )
    if equations > 1:
        x = x if isinstance(x, np.ndarray) else x.toarray()
        return x @ slopes.reshape(*slopes.shape[:-1], columns, equations)
    eta = applied(slopes, x)
    return family.predictor(eta if offset is None else eta + offset, ancillary)


def unit_changes(column_sds: Floats, shift: Floats, intercept: bool) -> Floats:
    """A row for each coefficient: the change in the shifted columns whose effect it measures."""
    changes = np.diag(column_sds[:-1])
    changes[:intercept] = np.eye(1, len(changes)) - shift[:-1]
    return changes


def _target(family: Family, y: Floats, offset: Floats | None) -> Floats:
    return y - offset if family.is_linear and offset is not None else family.target(y)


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
    marks: Marks = UNMARKED  # for the folds of its own search
    # The same rows, with the design's transforms learnt from only some of them.
    relearn: Callable[[Positions], Problem] | None = None
    stand_in: Floats | None = None  # rows already known to reduce to the same thing
    clusters: Positions | None = None  # each row's, for clustered errors
    imputed: Mask | None = None  # the rows whose response was filled in, and is never scored
    outer: Marks = UNMARKED  # those of the folds that these rows are a training set of
    originals: Positions | None = None  # where rows are copies, the row that each is a copy of
    sparse: Any = None  # the matrix as compressed rows, where that is far smaller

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
        target = _target(family, y, offset)
        shift = np.zeros(scope.width + 1)

        def read(rows: slice) -> Floats:
            block = design(rows)
            block[:, -1] = target[rows]
            block -= shift
            return block

        if scope.intercept:  # a median, so that one wild value cannot drag the shift along
            sample = np.sort(read(slice(None, None, max(1, len(y) // 31))), axis=0)
            shift[1:] = sample[len(sample) // 2, 1:]
            shift[-1] *= family.is_linear
        return cls(read, shift, scope, family, y, offset=offset)

    def with_sparse(self, design: Any) -> Problem:
        from scipy.sparse import csr_array, hstack

        shifts = csr_array(np.ones((len(self), 1))) @ csr_array(self.shift[None, :-1])
        return replace(
            self, sparse=hstack([design - shifts, csr_array(self.target[:, None])], "csr")
        )

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def matrix(self) -> Floats:
        return self.read(slice(None)) if self.sparse is None else self.sparse.toarray(order="F")

    @property
    def x(self) -> Floats:
        return self.matrix[:, :-1]

    @cached_property
    def compact_x(self) -> Any:
        """`x`, for products: sparse if the problem is."""
        return self.x if self.sparse is None else self.sparse[:, :-1]

    @property
    def target(self) -> Floats:
        """The last column of the matrix, without building the others."""
        return _target(self.family, self.y, self.offset) - self.shift[-1]

    @property
    def total_weight(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum())

    @cached_property
    def r_factor(self) -> Floats:
        """A few rows that pose the same weighted least-squares problems."""
        if self.stand_in is not None:
            return r_factor(self.stand_in)
        if self.sparse is not None:
            return r_factor(self.sparse, self.weights)
        shape = len(self), len(self.shift)
        if "matrix" in vars(self) or math.prod(shape) <= BLOCK_VALUES:
            return r_factor(self.matrix, self.weights)
        return r_factor_in_blocks(self.read, shape, self.weights)

    @cached_property
    def norms(self) -> Floats:
        """The size against which each column is judged to be redundant.

        With an intercept that is its centred norm, or more where its mean leaves it few digits.
        """
        norms = self._uncentred_norms
        if self.scope.intercept:
            # What is stored is shifted, so it has rounding error even where the column is all 0.
            sizes = np.maximum(norms, np.abs(self.r_factor[0]))
            norms = np.maximum(self._centred_norms, sizes * (_ROUNDING / TOLERANCE))
            norms[0] = self._uncentred_norms[0]
        return np.where(norms > 0, norms, 1.0)

    @cached_property
    def _centred_norms(self) -> Floats:
        """With an intercept, the rows below its own are those of the centred columns."""
        return lengths_of(self.r_factor[self.scope.intercept :])

    @cached_property
    def _uncentred_norms(self) -> Floats:
        if not self.scope.intercept:
            return self._centred_norms
        # The intercept's row is the only one that a shift changes.
        return np.hypot(self._centred_norms, self.r_factor[0] + self.r_factor[0, 0] * self.shift)

    @cached_property
    def parameter_norms(self) -> Floats:
        """What turns the parameters of the scaled columns into those of the shifted ones."""
        slopes = np.repeat(self.norms[:-1], self.family.equations)
        return np.append(slopes, np.ones(self.family.ancillaries))

    @cached_property
    def column_sds(self) -> Floats:
        """Each column's standard deviation, with divisor n, and last the response's."""
        if len(self) < self.scope.width:  # then reducing the rows would save nothing
            centred = self.matrix - np.average(self.matrix, axis=0, weights=self.weights)
            if self.weights is not None:
                centred *= np.sqrt(self.weights[:, None])
            return lengths_of(centred) / np.sqrt(self.total_weight)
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

    def spans_constant(self, terms: Mask) -> bool:
        """True with an intercept, and for `0 + category`, whose indicators add up to one."""
        if self.scope.intercept or not terms.any():
            return self.scope.intercept
        columns = self.x[:, self.scope.columns(terms)]
        return bool(shares_outside(columns, np.ones(len(self)))[0] < TOLERANCE)

    def aliasing(self, qr: UpdatableQR | None = None) -> Aliasing:
        """By default, among all the columns."""
        qr = qr or self.qr(self.scope.everything())
        return Aliasing.of(qr, self.norms[:-1], self.total_weight)

    def likelihood(self, scaled: bool = True) -> Likelihood:
        """On the columns scaled as in `qr`, or else only shifted."""
        x = self.compact_x if self.family.likelihood.takes_sparse and kernels.are_on() else self.x
        x = times(x, 1 / self.norms[:-1]) if scaled else x
        offset = self._offset if self.shift[-1] else self.offset
        return self.family.likelihood(x, self.y, self.weights, offset, self.family)

    @property
    def _offset(self) -> Any:
        return self.shift[-1] + (0 if self.offset is None else self.offset)

    @cached_property
    def perfect_rss(self) -> float:
        """At or below this, a linear model's residuals are rounding error."""
        varying = self.r_factor[self.scope.intercept :, -1]
        return max(1e-22 * float(varying @ varying), (2e-15 * self._uncentred_norms[-1]) ** 2)

    @cached_property
    def perfect_deviance(self) -> float:
        return self.perfect_rss if self.family.is_linear else self.likelihood(scaled=False).perfect

    def predictor(self, parameters: Floats) -> Floats:
        return predictor_of(self.family, parameters, self.compact_x, self._offset)

    def row_losses(self, parameters: Floats) -> Floats:
        """Each row's deviance under each model, before weights."""
        if self.family.ancillaries:
            return self.likelihood(scaled=False).row_losses(parameters)
        return self.family.unit_deviance(self.y, self.predictor(parameters))

    def deviance(self, parameters: Floats) -> Any:
        """These rows' deviance under each model."""
        if self.family.is_linear:
            return row_squares(applied(parameters, self.r_factor[:, :-1]) - self.r_factor[:, -1])
        losses = self.row_losses(parameters)
        return losses.sum(axis=-1) if self.weights is None else losses @ self.weights

    def pearson(self, parameters: Floats) -> Any:
        """A GLM's sum of squared Pearson residuals under each model."""
        family = self.family
        return row_squares(
            family.pearson_residuals(self.y, self.predictor(parameters), self.weights)
        )

    def narrowed(self, terms: Mask) -> Problem:
        """The same rows with just these terms."""
        columns = [*self.scope.columns(terms), -1]
        return replace(
            self,
            read=lambda rows: self.matrix[rows][:, columns],
            shift=self.shift[columns],
            scope=self.scope.narrowed(terms),
            relearn=None,
            stand_in=self.r_factor[:, columns],
            sparse=None if self.sparse is None else self.sparse[:, columns],
        )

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
            self.marks.take(chosen),
            relearn if self.relearn else None,
            stand_in,
            part(self.clusters),
            part(self.imputed),
            self.outer.take(chosen),
            if_repeated(chosen if self.originals is None else self.originals[chosen]),
            part(self.sparse),
        )

    def learnt_from(self, training: Positions) -> Problem:
        return self.relearn(training) if self.relearn else self
