"""Nodes of an exact search among logistic or Poisson models, fitted many at a time.

No model under a node has a lower deviance than its largest. That one is fitted, and its undecided
terms are ranked by their Wald statistics. Child i keeps the first i - 1 and drops the next. So the
early children lose much fit, the late ones pay for many terms, and few of either survive.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.arrays import apply_each, diagonals_of
from modeldsl.search.subsets.dual_newton import DualNewton
from modeldsl.search.subsets.incumbents import Incumbents
from modeldsl.search.subsets.independent import Independent
from modeldsl.search.subsets.node_queue import BATCH_VALUES, SLACK, Nodes
from modeldsl.search.subsets.stacks import invert_each, solve_masked

_CLOSE_ENOUGH = 0.3  # deviance; a floor this near the fit is not worth another Newton step
_MOST_STEPS = 40
_NEGLIGIBLE = 0.25  # deviance; rows that are all fitted this well add next to nothing to a floor
_LEAST_ROWS_PER_COLUMN = 8


@dataclass(frozen=True)
class _Design:
    problem: Problem  # of the rows that are used
    columns: Floats  # (p, rows)
    members: Mask  # (terms, p): each undecided term's columns

    @classmethod
    def of(cls, root: Independent, incumbents: Incumbents) -> Self:
        """The deviance of some rows is a floor too, so those that are easy to fit are left out."""
        problem, transform, scorer = root.problem, root.transform(), incumbents.scorer.in_sample
        scorer.reset(incumbents.entries()[-1].model if incumbents.entries() else root.inside)
        family, eta = problem.family, problem.predictor(scorer.coefficients())
        stakes = family.unit_deviance(problem.y, eta) + family.variance(family.mean(eta))
        if problem.weights is not None:
            stakes *= problem.weights
        easiest_first = np.argsort(stakes)
        easy = np.count_nonzero(stakes[easiest_first].cumsum() < _NEGLIGIBLE)
        least = max(_LEAST_ROWS_PER_COLUMN * transform.shape[1], len(problem) // 4)
        rows = easiest_first[np.clip(len(problem) - least, 0, easy) :]
        return cls(problem.take(rows), transform.T @ problem.x[rows].T, root.members())


@dataclass
class GlmNodes(Nodes):
    design: _Design
    undecided: Mask  # (m, terms)
    used: Mask  # (m, p): the columns of the largest model, equally many in each row
    coefficients: Floats  # (m, p): near those of the largest model
    floor: Floats  # (m,): under its deviance

    @classmethod
    def of(cls, root: Independent, incumbents: Incumbents, least_cost: float) -> Self:
        design = _Design.of(root, incumbents)
        return cls.single(
            inside=root.inside,
            least_cost=least_cost,
            design=design,
            undecided=design.members.any(axis=1),
            used=np.ones(len(design.columns), bool),
            coefficients=np.zeros(len(design.columns)),
            floor=0.0,
        )

    @property
    def width(self) -> int:
        return int(self.used[0].sum())

    @property
    def capacity(self) -> int:
        return max(1, BATCH_VALUES // self.used.shape[1] ** 2)

    def expand(self, incumbents: Incumbents) -> Iterator[Self]:
        """Fit and offer the largest models, and branch on those that leave room."""
        count, columns = self.used.shape
        hessians = np.tile(np.eye(columns), (count, 1, 1))  # the identity on unused columns
        together = max(1, BATCH_VALUES // (len(self.design.problem) * (self.width + 1)))
        for start in range(0, count, together):
            some = slice(start, start + together)
            self.take(some)._fit(hessians[some], incumbents)
            incumbents.check_time()
        incumbents.offer(self.inside | self.undecided, self.floor, np.full(count, self.width))
        self.least_cost = self._least_costs(incumbents)
        if (alive := (self.least_cost < np.inf) & self.undecided.any(axis=1)).any():
            children = self.take(alive)._children(hessians[alive], incumbents)
            yield from children.split_by(children.used.sum(axis=1))

    def _least_costs(self, incumbents: Incumbents) -> Floats:
        rank = self.used.sum(axis=1) - self.undecided @ self.design.members.sum(axis=1)
        return incumbents.least_costs(self.floor, rank, self.inside, self.undecided)

    def _fit(self, hessians: Floats, incumbents: Incumbents) -> None:
        """Take Newton steps until each floor is close or prunes, and write all that in place."""
        active, columns = (
            np.arange(len(self)),
            self.used.nonzero()[1].reshape(len(self), self.width),
        )
        start = np.take_along_axis(self.coefficients, columns, 1)
        fits = DualNewton(self.design.problem, self.design.columns[columns], start)
        for _ in range(_MOST_STEPS):
            own, floors = fits.approximate()
            hessians[active[:, None, None], columns[:, :, None], columns[:, None]] = own
            self.coefficients[active[:, None], columns] = fits.coefficients
            self.floor[active] = np.fmax(self.floor[active], floors * SLACK)
            if (going := fits.deviance - self.floor[active] > _CLOSE_ENOUGH).any():
                going &= self._least_costs(incumbents)[active] < np.inf
            if not going.any() or not (moved := fits.step(going)).any():
                return
            active, columns = active[moved], columns[moved]

    def _children(self, hessians: Floats, incumbents: Incumbents) -> Self:
        """Those that the floor leaves a chance, each started from the quadratic approximation."""
        covariance = invert_each(hessians)
        parents, inside, undecided = self._branches(self._ranked(hessians, covariance), incumbents)
        children = replace(self.take(parents), inside=inside, undecided=undecided)
        dropped = (self.undecided[parents] & ~inside & ~undecided) @ self.design.members
        children.used &= ~dropped
        children.least_cost = children._least_costs(incumbents)

        alive = children.least_cost < np.inf
        children, dropped, covariance = (
            children.take(alive),
            dropped[alive],
            covariance[parents[alive]],
        )
        multipliers = solve_masked(covariance, children.coefficients, dropped)
        children.coefficients -= apply_each(covariance, multipliers)
        children.coefficients[dropped] = 0
        return children

    def _ranked(self, hessians: Floats, covariance: Floats) -> Positions:
        """The undecided terms, the dearest first, and others after them to make the rows even.

        Wald's statistic passes over collinear terms, though the floor rises only once several of
        them are gone. So it is averaged with what it would be if no other column could step in.
        """
        precision = np.sqrt(np.abs(diagonals_of(hessians) / diagonals_of(covariance)))
        worth = np.nan_to_num(self.coefficients**2 * precision) @ self.design.members.T
        ranked = np.argsort(np.where(self.undecided, -worth, np.inf), axis=1)
        return ranked[:, : self.undecided.sum(axis=1).max()]

    def _branches(self, ranked: Positions, incumbents: Incumbents) -> tuple[Positions, Mask, Mask]:
        """Each child's parent, the terms that it has in, and those that it has undecided."""
        needs = incumbents.scope.needs
        kept = np.zeros((*ranked.shape, len(needs)), bool)  # by each node's child at each place
        np.logical_or.accumulate(needs[ranked[:, :-1]], axis=1, out=kept[:, 1:])
        is_free = self.undecided[:, None] & ~kept
        parents, places = np.take_along_axis(is_free, ranked[:, :, None], 2)[:, :, 0].nonzero()
        inside = self.inside[parents] | kept[parents, places]
        undecided = is_free[parents, places] & ~needs.T[ranked[parents, places]]
        undecided[inside.sum(axis=1) >= incumbents.most] = False
        return parents, inside, undecided
