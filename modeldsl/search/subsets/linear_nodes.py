"""Nodes of an exact search among linear models, under the perspective bound.

For a node's undecided columns, with those already in projected out, G holds the cross-products,
V is its inverse, and b the coefficients when all are in. Keeping a term projects its columns out of
G and deletes them from V; dropping it does the reverse.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.linalg.arrays import apply_each, diagonals_of
from modeldsl.search.subsets import perspective
from modeldsl.search.subsets.cover import tight_cover
from modeldsl.search.subsets.incumbents import Incumbents
from modeldsl.search.subsets.independent import Independent
from modeldsl.search.subsets.node_queue import BATCH_VALUES, SLACK, Nodes
from modeldsl.search.subsets.perspective import Budget, Relaxed, Terms
from modeldsl.search.subsets.stacks import schur_complements

_COVER_EVERY = 4  # levels of the tree; in between, a node keeps its parent's cover
_IDLE_WEIGHT = 0.04  # in the cover, of a column that the relaxation does not use
_RSS_DRIFT = 0.3  # a price that followed the floors any faster would swing from level to level
_BY_COLUMN = ("slopes", "owners", "cover", "change", "shares")


@dataclass
class LinearNodes(Nodes):
    gram: Floats  # (m, w, w): G
    covariance: Floats  # (m, w, w): V
    slopes: Floats  # (m, w): b
    owners: Positions  # (m, w): each column's term
    rss: Floats  # (m,): of the largest model
    rank: Positions  # (m,): of the smallest model
    is_new: Mask  # (m,): whether the smallest model has yet to be offered
    open_sizes: Mask  # (m, terms + 1): the sizes that no ancestor's bound has ruled out
    cover: Floats  # (m, w): a diagonal that covers V, and so does in every descendant
    cover_age: Positions  # (m,): in levels of the tree
    # The last solution of the relaxation, to start the next from.
    change: Floats  # (m, w)
    shares: Floats  # (m, w)
    multiplier: Floats  # (m,)
    likely_rss: Floats  # (m,): near that of the models of interest, to set the price by

    @classmethod
    def of(cls, root: Independent, least_cost: float) -> Self:
        ones = np.ones_like(root.slopes)
        return cls.single(
            inside=root.inside,
            least_cost=least_cost,
            gram=root.factor.T @ root.factor,
            covariance=root.inverse_factor @ root.inverse_factor.T,
            slopes=root.slopes,
            owners=root.owners,
            rss=root.rss,
            rank=root.qr.rank,
            is_new=True,
            open_sizes=np.ones(len(root.inside) + 1, bool),
            cover=ones * len(ones),
            cover_age=_COVER_EVERY,
            change=ones * 0,
            shares=ones / 2,
            multiplier=0.0,
            likely_rss=root.rss,
        )

    @property
    def width(self) -> int:
        return self.slopes.shape[1]

    @property
    def capacity(self) -> int:
        return max(1, BATCH_VALUES // (self.width**2 + 64))

    def expand(self, incumbents: Incumbents) -> Iterator[Self]:
        """Offer the smallest models, prune, and decide one more term in what is left."""
        if (new := self.is_new).any():
            explained = np.einsum("mi,mi->m", apply_each(self.gram, self.slopes), self.slopes)
            incumbents.offer(self.inside[new], (self.rss + explained)[new] * SLACK, self.rank[new])
        if not self.width:
            return
        terms, needs = Terms(self.owners, incumbents.scope.is_simple), incumbents.scope.needs
        self._relax(terms, self._budget(terms, incumbents))
        term, may_keep, may_drop = self._prune(terms, incumbents)
        for children, count in self._with_last(may_keep, needs[term[:, None], self.owners]):
            yield children._keep_last(count)
        for children, count in self._with_last(may_drop, needs[self.owners, term[:, None]]):
            yield children._drop_last(count)

    def _budget(self, terms: Terms, incumbents: Incumbents) -> Budget:
        price, size = incumbents.price(self.likely_rss, self.rank), self.inside.sum(axis=1)
        slots = np.minimum(incumbents.most - size, terms.count)
        if incumbents.each_size:  # one relaxation serves all the open sizes, so aim at their middle
            extra = np.arange(self.open_sizes.shape[1]) - size[:, None]
            slots = _mean_where(extra, self.open_sizes & (extra > 0) & (extra <= slots[:, None]))
        elif (slots == terms.count).all() and not self.multiplier.any():
            return Budget(price, None, False)
        return Budget(price, np.maximum(slots, 0.5), incumbents.each_size)

    def _relax(self, terms: Terms, budget: Budget) -> None:
        if len(stale := np.flatnonzero(self.cover_age >= _COVER_EVERY)):
            covariance = self.covariance[stale]
            scale = np.sqrt(self.cover[stale] * diagonals_of(covariance))
            self.cover[stale] = tight_cover(covariance, (self.shares[stale] + _IDLE_WEIGHT) / scale)
            self.cover_age[stale] = 0
        self.cover_age += 1
        start = Relaxed(self.change, self.shares, self.multiplier)
        self.change, self.shares, self.multiplier = perspective.relax(
            self.gram, self.slopes, self.cover, self.rss, terms, budget, start
        )

    def _floors(
        self, terms: Terms, incumbents: Incumbents
    ) -> tuple[Floats, Floats, Positions, Positions]:
        """Each column's cost of being dropped; and at place k, for the models that drop k units,
        floors under their RSS, rank and size. All are (m, w)."""
        base, costs = perspective.drop_costs(self.gram, self.slopes, self.cover, self.change)
        size = self.inside.sum(axis=1)
        terms_left = columns_left = np.arange(self.width, 0, -1)
        if not terms.is_simple and incumbents.each_size:  # a unit is a whole term
            costs, terms_left, columns_left = terms.as_units(costs)
        elif not terms.is_simple:
            # A unit is a column at its term's mean cost, which tracks the rank more closely. The
            # multiplier stands in for the limit on size: so many terms at least must be dropped.
            costs = terms.mean(costs) - self.multiplier[:, None] / terms.widths
            base += self.multiplier * (size + terms.count - incumbents.most)
            terms_left = np.ones_like(columns_left)
        floors = np.zeros_like(costs)
        np.cumsum(np.sort(costs, axis=1)[:, :-1], axis=1, out=floors[:, 1:])
        floors += (self.rss + base)[:, None]
        sizes = np.minimum(size[:, None] + terms_left, len(incumbents.scope))
        return costs, floors, self.rank[:, None] + columns_left, sizes

    def _prune(self, terms: Terms, incumbents: Incumbents) -> tuple[Positions, Mask, Mask]:
        """The term to decide next, and whether keeping it, and dropping it, could pay."""
        nodes = np.arange(len(self))
        costs, floors, ranks, sizes = self._floors(terms, incumbents)
        is_open = (ranks > self.rank[:, None]) & (floors != np.inf)
        if incumbents.each_size:
            is_open &= self.open_sizes[nodes[:, None], sizes]
        limits = incumbents.limits[sizes]
        alone = self.slopes**2 / diagonals_of(self.covariance)
        least = np.fmax(floors, self.rss[:, None])
        if terms.is_simple:  # with one more column, the best fit is known exactly
            moments = apply_each(self.gram, self.slopes)
            gain = (moments**2 / diagonals_of(self.gram)).max(axis=1)
            unexplained = np.einsum("mi,mi->m", moments, self.slopes) * SLACK - gain
            least[:, -1] = np.fmax(least[:, -1], self.rss + unexplained)
        lowest = incumbents.lowest_costs(least * SLACK, ranks)
        is_open &= lowest <= limits
        self.least_cost = np.maximum(self.least_cost, np.where(is_open, lowest, np.inf).min(axis=1))
        self.likely_rss += _RSS_DRIFT * (_mean_where(least, is_open) - self.likely_rss)
        if incumbents.each_size:
            self.open_sizes = np.zeros_like(self.open_sizes)
            self.open_sizes[is_open.nonzero()[0], sizes[is_open]] = True

        column = np.where(costs == np.inf, -np.inf, self._priority(terms) + 1e-6 * costs).argmax(
            axis=1
        )
        term = self.owners[nodes, column]
        without = np.fmax(
            floors[:, :-1] + costs[nodes, column, None],
            (self.rss + (alone * (self.owners == term[:, None])).max(axis=1))[:, None],
        )
        has_room = incumbents.lowest_costs(without * SLACK, ranks[:, 1:]) <= limits[:, 1:]
        return term, is_open.any(axis=1), (is_open[:, 1:] & has_room).any(axis=1)

    def _priority(self, terms: Terms) -> Floats:
        """Branch on a term that carries much of the relaxed fit and pays little for it, or is
        collinear: those are what keep the bound low."""
        squares = diagonals_of(self.gram)
        carried = (self.slopes + self.change) ** 2 * squares
        if terms.is_simple:  # rare levels would make every category look collinear
            carried *= (squares * diagonals_of(self.covariance)) ** 0.25
        return terms.sum(carried) * (1.5 - self.shares)

    def _with_last(self, chosen: Mask, columns: Mask) -> Iterator[tuple[Self, int]]:
        """Copies of the chosen nodes with these columns last, in batches by how many those are."""
        counts = columns.sum(axis=1)
        for count in np.unique(counts[chosen]).tolist():
            alike = np.flatnonzero(chosen & (counts == count))
            batch, nodes = self.take(alike), np.arange(len(alike))
            arrays = [batch.gram, batch.covariance]
            arrays += [matrices.transpose(0, 2, 1) for matrices in arrays]
            arrays += [getattr(batch, name) for name in _BY_COLUMN]
            places = columns[alike].nonzero()[1].reshape(-1, count)
            for back, place in enumerate(places.T[::-1], 1):
                for values in arrays:
                    values[nodes, place], values[:, -back] = values[:, -back], values[nodes, place]
            yield batch, count

    def _without_last(self, count: int, gram: Floats, covariance: Floats) -> Self:
        by_column = {name: getattr(self, name)[:, :-count] for name in _BY_COLUMN}
        return replace(self, gram=gram, covariance=covariance, **by_column)

    def _keep_last(self, count: int) -> Self:
        self.inside[np.arange(len(self))[:, None], self.owners[:, -count:]] = True
        self.rank += count
        self.is_new[:] = True
        gram, _ = schur_complements(self.gram, count)
        return self._without_last(count, gram, self.covariance[:, :-count, :-count])

    def _drop_last(self, count: int) -> Self:
        covariance, precision = schur_complements(self.covariance, count)
        multipliers = apply_each(precision, self.slopes[:, -count:])
        self.rss += np.einsum("mi,mi->m", multipliers, self.slopes[:, -count:])
        moved = apply_each(self.covariance[:, :, -count:], multipliers)
        self.slopes -= moved
        self.change += moved
        self.is_new[:] = False
        return self._without_last(count, self.gram[:, :-count, :-count], covariance)


def _mean_where(values: Floats, chosen: Mask) -> Floats:
    return np.where(chosen, values, 0).sum(axis=1) / np.maximum(chosen.sum(axis=1), 1)
