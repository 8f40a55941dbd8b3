"""The linearly independent columns of a node, which every strong bound needs.

An undecided column that the terms already in determine, with its own term's other columns, is
simply left out. So once one category with a level "no garage" is in, the next has a column fewer.
A dependency among undecided terms has to be branched on.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.arrays import row_squares, scattered
from modeldsl.linalg.r_factor import triangle_of
from modeldsl.linalg.updatable_qr import UpdatableQR

_MOST_INFLATION = 1e6  # past this variance inflation, cross-products would lose too many digits


@dataclass(frozen=True)
class Independent:
    """A node's w undecided columns, with those already in projected out.

    Each term's own columns are recombined, which changes no model, so that their estimates are
    uncorrelated and have variance 1.
    """

    problem: Problem
    qr: UpdatableQR  # of the smallest model
    inside: Mask  # (terms,)
    sources: Positions  # (w,): the columns of the design that these are made from
    recombination: Floats  # (w, w): how they are made from those
    factor: Floats  # (w, w): F, where F'F holds their cross-products
    inverse_factor: Floats  # (w, w)
    slopes: Floats  # (w,): in the least-squares fit of the largest model
    rss: float  # of that fit

    @classmethod
    def of(
        cls, problem: Problem, qr: UpdatableQR, inside: Mask, undecided: Positions
    ) -> Independent | int:
        """The columns, or else a term that stands in the way: of several, an early one."""
        scope = problem.scope
        columns = np.array([column for term in undecided[::-1] for column in scope.blocks[term]])
        rest = qr.beside(columns)
        sources = columns[rest.kept]
        owners = scope.owners[sources]
        for term in scope.owners[columns[rest.aliased[::-1]]].tolist():
            if np.count_nonzero(owners == term) < max(qr.beside(scope.blocks[term]).rank, 1):
                return term
        recombination = np.diag(np.sqrt(row_squares(rest.inverse)))
        inverse_factor = rest.inverse / recombination.diagonal()[:, None]
        for term in undecided[scope.widths[undecided] > 1]:
            own = np.flatnonzero(owners == term)
            recombination[np.ix_(own, own)] = mixing = triangle_of(rest.inverse[own].T).T
            inverse_factor[own] = np.linalg.solve(mixing, rest.inverse[own])
        factor = rest.triangle @ recombination
        inflation = row_squares(factor.T)
        if inflation.max() > _MOST_INFLATION:
            return int(owners[inflation.argmax()])
        slopes = inverse_factor @ rest.work[: rest.rank, -1]
        return cls(
            problem, qr, inside, sources, recombination, factor, inverse_factor, slopes, rest.rss
        )

    @property
    def owners(self) -> Positions:
        """Each column's term."""
        return self.problem.scope.owners[self.sources]

    @property
    def is_nearly_perfect(self) -> bool:
        """Whether rounding in updates of the cross-products could swamp the RSS."""
        inflation = row_squares(self.factor.T).max()
        return self.rss <= max(self.problem.perfect_rss, 1e-14 * inflation**2 * self.qr.rss)

    def transform(self) -> Floats:
        """What the design is multiplied by to give p columns: an orthonormal basis of the smallest
        model, and then these w."""
        qr, width = self.qr, self.problem.scope.width
        basis = scattered(qr.inverse, qr.kept, width)
        undecided = np.eye(width)[:, self.sources] - basis @ qr.work[: qr.rank, self.sources]
        both = np.column_stack([basis, undecided @ self.recombination])
        return both / self.problem.norms[:-1, None]

    def members(self) -> Mask:
        """(terms, p): which of those columns each undecided term has."""
        owners = np.append(np.full(self.qr.rank, -1), self.owners)
        return np.arange(len(self.inside))[:, None] == owners
