"""Nodes of an exact search among linear models by their held-out error.

A fold's held-out residuals are (I - H)⁻¹e, where e holds its residuals in the fit to all rows and
H is its block of the hat matrix. Now (I - H)⁻² ⪰ I + 2H, and H only grows with the model. So with
H₀ from the terms already in, no model under a node has an error below the least sum over the folds
of e'(I + 2H₀)e, which is a generalised least-squares fit of the largest model. That charges for
the terms already in about as AIC does, where the RSS alone would charge nothing.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.linalg.arrays import apply_each, diagonals_of, grouped
from modeldsl.linalg.r_factor import triangle_of
from modeldsl.search.subsets.incumbents import Incumbents
from modeldsl.search.subsets.independent import Independent
from modeldsl.search.subsets.node_queue import BATCH_VALUES, SLACK, Nodes
from modeldsl.search.subsets.stacks import invert_each, masked, solve_masked

_ROUNDING = 1e-14  # of the terms that cancel in a sum of squares


@dataclass(frozen=True)
class _Design:
    folds: Floats  # (folds, h, p + 1): each fold's rows, or their R factor, with the response last
    gram: Floats  # (p + 1, p + 1): the cross-products of all the rows
    members: Mask  # (terms, p): each undecided term's columns

    @classmethod
    def of(cls, root: Independent, folds: Positions) -> Self:
        problem, qr, transform = root.problem, root.qr, root.transform()
        fitted = transform[:, : qr.rank] @ qr.work[: qr.rank, -1]
        members, width = grouped(folds), transform.shape[1] + 1
        stack = np.zeros((len(members), min(max(map(len, members)), width), width))
        for padded, fold in zip(stack, members):
            x, y = problem.matrix[fold, :-1], problem.matrix[fold, -1]
            rows = np.column_stack([x @ transform, y - x @ fitted])
            if problem.weights is not None:
                rows *= np.sqrt(problem.weights[fold, None])
            padded[: len(rows)] = triangle_of(rows) if len(rows) > width else rows
        return cls(stack, np.tensordot(stack, stack, ((0, 1), (0, 1))), root.members())

    def charges(self, directions: Floats) -> Floats:
        """What 2H gains, as cross-products, from each of m new unit directions of the fit."""
        within = self.folds[:, :, :-1] @ directions.T
        scores = (within.transpose(0, 2, 1) @ self.folds).transpose(1, 0, 2)
        return (2 * scores.transpose(0, 2, 1)) @ scores


@dataclass
class HeldOutNodes(Nodes):
    design: _Design
    undecided: Mask  # (m, terms), equally many in each row
    charged: Mask  # (m, p): the columns that H₀ is of
    gram: Floats  # (m, p + 1, p + 1): the cross-products under I + 2H₀

    @classmethod
    def of(cls, root: Independent, folds: Positions, least_cost: float) -> Self:
        design = _Design.of(root, folds)
        charged = design.members.sum(axis=0) == 0
        nodes = cls.single(
            inside=root.inside,
            least_cost=least_cost,
            design=design,
            undecided=design.members.any(axis=1),
            charged=np.zeros_like(charged),
            gram=design.gram,
        )
        nodes._charge(charged[None])
        return nodes

    @property
    def width(self) -> int:
        return int(self.undecided[0].sum())

    @property
    def capacity(self) -> int:
        count, _, columns = self.design.folds.shape
        return max(1, BATCH_VALUES // (columns * max(columns, count // 4)))

    def expand(self, incumbents: Incumbents) -> Iterator[Self]:
        members, needs = self.design.members, incumbents.scope.needs
        used, rank = self.charged | self.undecided @ members, self.charged.sum(axis=1)
        floor, rise = self._fit(used)
        if not self.width:
            incumbents.offer(self.inside, floor * SLACK, rank)
            return

        def least_costs(floor: Floats) -> Floats:
            return incumbents.least_costs(floor * SLACK, rank, self.inside, self.undecided)

        # Branch on the term of the column that would be missed most.
        term = members.argmax(axis=0)[rise.argmax(axis=1)]
        self.least_cost, without = least_costs(floor), least_costs(floor + rise.max(axis=1))

        keeping, dropping = self.take(self.least_cost < np.inf), self.take(without < np.inf)
        joining = needs[term[self.least_cost < np.inf]] & keeping.undecided
        keeping.inside |= joining
        keeping.undecided &= ~joining & (keeping.inside.sum(axis=1) < incumbents.most)[:, None]
        keeping._charge(joining @ members)
        dropping.undecided &= ~needs.T[term[without < np.inf]]
        for children in (keeping, dropping):
            yield from children.split_by(children.undecided.sum(axis=1))

    def _fit(self, used: Mask) -> tuple[Floats, Floats]:
        """The least error on these columns, and its rise without each undecided one, or -1."""
        covariance = invert_each(masked(self.gram[:, :-1, :-1], used))
        slopes = apply_each(covariance, self.gram[:, :-1, -1] * used)
        residual = np.column_stack([slopes, -np.ones(len(self))])
        error = np.einsum("mi,mi->m", residual, apply_each(self.gram, residual))
        cancelled = np.einsum("mi,mi->m", np.abs(residual), np.sqrt(diagonals_of(self.gram))) ** 2
        rise = np.where(used & ~self.charged, slopes**2 / diagonals_of(covariance), -1)
        return error - _ROUNDING * cancelled, rise

    def _charge(self, columns: Mask) -> None:
        """Add some columns of each node to H₀, one at a time."""
        while len(nodes := np.flatnonzero((pending := columns & ~self.charged).any(axis=1))):
            column = pending[nodes].argmax(axis=1)
            self.charged[nodes, column] = True
            # This row of the inverse is the part of the column that the others do not span.
            unit = np.eye(columns.shape[1])[column]
            directions = solve_masked(self.design.gram[:-1, :-1], unit, self.charged[nodes])
            directions /= np.sqrt(directions[np.arange(len(nodes)), column])[:, None]
            self.gram[nodes] += self.design.charges(directions)
