"""A least-squares fit that columns join and leave, kept as a QR factorisation.

`work` is the reduced data after the reflections so far, with the response last. With k columns
kept, its first k rows hold their triangle, and the other rows every column's residual. So the
effect of adding any column can be read off the lower rows, and of dropping one off the inverse of
the triangle. All steps are orthogonal, so the answers are as good as a refit's.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.linalg.arrays import lengths_of, row_squares, scattered
from modeldsl.linalg.r_factor import inverse_of, r_factor

# A column with less than this share of its norm left is determined by the others.
TOLERANCE = 1e-10
_PANEL = 64


class Edit(NamedTuple):
    """What a change of columns would do. `joining` and `leaving` give one entry for each column."""

    rss: Floats | float
    df: Positions | int
    # On request: unit vectors of the span gained or lost, as coefficients, and how far along each
    # the fit moves.
    directions: Floats | None = None
    distances: Floats | None = None


class UpdatableQR:
    def __init__(self, work: Floats) -> None:
        """The predictors in `work` are scaled to norm 1. It is taken over, not copied."""
        self.work = np.asfortranarray(work)
        self.kept: list[int] = []
        self.aliased: list[int] = []  # in the model, but determined by the kept columns
        self._inverse: Floats | None = None

    def copy(self) -> UpdatableQR:
        twin = UpdatableQR(self.work.copy(order="F"))
        twin.kept, twin.aliased = self.kept.copy(), self.aliased.copy()
        return twin

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def rss(self) -> float:
        residuals = self.work[len(self.kept) :, -1]
        return float(residuals @ residuals)

    @property
    def triangle(self) -> Floats:
        return self.work[: self.rank, self.kept]

    @property
    def inverse(self) -> Floats:
        if self._inverse is None:
            self._inverse = inverse_of(self.triangle)
        return self._inverse

    def coefficients(self) -> Floats:
        return self._spread(self.inverse @ self.work[: self.rank, -1])

    def _spread(self, on_kept: Floats) -> Floats:
        return scattered(on_kept, self.kept, self.work.shape[1] - 1)

    def add(self, columns: Iterable[int]) -> None:
        """Take columns in order, passing over each that those before it determine."""
        self._inverse = None
        pending = list(columns)
        while pending:
            rank = len(self.kept)
            rest, panel = self.work[rank:], self.work.T.take(pending[:_PANEL], 0).T[rank:]
            if len(rest) > _PANEL:  # after a drop, the panel is zero below its first rows
                depth = np.flatnonzero(panel.any(axis=1)).max(initial=0) + 1
                rest, panel = rest[:depth], panel[:depth]
            if not len(rest):
                self.aliased += pending
                return
            factored, tau, _, _ = lapack.dgeqrf(panel, overwrite_a=True)
            good = 0
            while good < len(tau) and abs(factored[good, good]) > TOLERANCE:
                good += 1
            if not good:
                self.aliased.append(pending.pop(0))
                continue
            if good == 1:  # one reflection, in place: the common case, and bound by memory
                mirror = np.zeros(len(self.work))
                mirror[rank : rank + len(rest)] = factored[:, 0]
                mirror[rank] = 1
                blas.dger(-tau[0], mirror, mirror.dot(self.work), a=self.work, overwrite_a=True)
            else:
                room = _PANEL * (rest.shape[1] + _PANEL + 1)
                rest[:] = lapack.dormqr("L", "T", factored[:, :good], tau[:good], rest, room)[0]
            for place, column in enumerate(pending[:good], 1):
                rest[place:, column] = 0
            self.kept += pending[:good]
            del pending[:good]

    def remove(self, columns: Iterable[int]) -> None:
        leaving = set(columns)
        first = next((i for i, column in enumerate(self.kept) if column in leaving), self.rank)
        again = [column for column in self.kept[first:] + self.aliased if column not in leaving]
        self.kept, self.aliased = self.kept[:first], []
        self.add(again)

    def joining(self, columns: Positions, detail: bool = False) -> Edit:
        """The effect of adding each column alone."""
        rank = len(self.kept)
        rest, residuals = self.work[rank:], self.work[rank:, -1]
        squares = np.einsum("ij,ij->j", rest, rest)[columns]
        is_new = squares > TOLERANCE**2
        per_length = is_new / np.sqrt(squares + 1e-300)
        distances = (residuals @ rest)[columns] * per_length
        before = residuals.dot(residuals)
        rss = before - distances * distances
        if rss[rss.argmin()] < 1e-4 * before:  # the subtraction has cancelled too many digits
            fitted = rest[:, columns] * (distances * per_length)
            rss = np.square(residuals[:, None] - fitted).sum(axis=0)
        if not detail:
            return Edit(rss, is_new)
        directions = self._spread(-self.inverse @ self.work[:rank, columns])
        directions[columns, np.arange(len(columns))] = 1
        return Edit(rss, is_new, directions * per_length, distances)

    def pair_floors(self, columns: Positions) -> Floats:
        """A floor under the RSS after adding each pair of columns, and close to it."""
        rest, residuals = self.work[self.rank :, columns], self.work[self.rank :, -1]
        rest /= np.sqrt(np.einsum("ij,ij->j", rest, rest) + 1e-300)
        cosines, along = rest.T @ rest, residuals @ rest
        apart = 1 - cosines**2
        gains = along[:, None] ** 2 + (along - cosines * along[:, None]) ** 2 / apart
        return np.where(apart > 1e-6, self.rss * (1 - 1e-8) - gains, 0)

    def beside(self, columns: Iterable[int]) -> UpdatableQR:
        """The fit of what is left of the response on what is left of these columns."""
        columns = list(columns)
        small = UpdatableQR(self.work[self.rank :, [*columns, -1]])
        small.add(range(len(columns)))
        return small

    def joining_together(self, columns: range, detail: bool = False) -> Edit:
        small = self.beside(columns)
        if not detail:
            return Edit(small.rss, small.rank)
        gained = [columns[place] for place in small.kept]
        directions = self._spread(-self.inverse @ (self.work[: self.rank, gained] @ small.inverse))
        directions[gained] = small.inverse
        return Edit(small.rss, small.rank, directions, small.work[: small.rank, -1])

    def entangled(self) -> Mask:
        """The columns that take part in some dependency. `leaving` does not hold for those."""
        found = np.zeros(self.work.shape[1] - 1, bool)
        if self.aliased:
            reliance = np.abs(self.inverse @ self.work[: self.rank, self.aliased]).max(axis=1)
            found[self.kept] = reliance > 0.1 * TOLERANCE * np.linalg.norm(self.inverse, axis=1)
            found[self.aliased] = True
        return found

    def _duals(self, columns: Positions | range) -> Floats:
        places = np.empty(self.work.shape[1], np.intp)
        places[self.kept] = np.arange(self.rank)
        return self.inverse[places[columns]]

    def leaving(self, columns: Positions, detail: bool = False) -> Edit:
        """The effect of dropping each column alone."""
        duals = self._duals(columns)
        duals /= np.sqrt(row_squares(duals))[:, None]
        distances = -duals @ self.work[: self.rank, -1]
        directions = self._spread(self.inverse @ duals.T) if detail else None
        return Edit(self.rss + distances * distances, -1, directions, distances)

    def leaving_together(self, columns: range, detail: bool = False) -> Edit:
        lost = np.linalg.qr(self._duals(columns).T)[0]
        distances = -self.work[: self.rank, -1] @ lost
        directions = self._spread(self.inverse @ lost) if detail else None
        return Edit(self.rss + distances @ distances, -len(columns), directions, distances)


def shares_outside(spanning: Floats, others: Floats) -> Floats:
    """The share of each other column's norm that the spanning columns cannot account for."""
    rows = r_factor(np.column_stack([spanning, others]))
    qr = UpdatableQR(rows / np.maximum(lengths_of(rows), 1e-300))
    qr.add(range(spanning.shape[1]))
    return lengths_of(qr.work[qr.rank :, spanning.shape[1] :])
