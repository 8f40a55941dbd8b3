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
from modeldsl.estimators.scope import Scope
from modeldsl.linalg.arrays import apply_each, diagonals_of
from modeldsl.search.subsets import perspective
from modeldsl.search.subsets.cover import tight_cover
from modeldsl.search.subsets.floors import Floors
from modeldsl.search.subsets.incumbents import Incumbents
from modeldsl.search.subsets.independent import Independent
from modeldsl.search.subsets.node_queue import BATCH_VALUES, SLACK, Nodes
from modeldsl.search.subsets.perspective import Budget, Relaxed, Terms
from modeldsl.search.subsets.stacks import schur_complements

_COVER_EVERY = 4  # levels of the tree; in between, a node keeps its parent's cover
_IDLE_WEIGHT = 0.04  # in the cover, of a column that the relaxation does not use
_RSS_DRIFT = 0.3  # a price that followed the floors any faster would swing from level to level
# Dropping many columns at once scatters a batch over many widths. That pays only when the batch
# has this many values, for a node that loses this share of its columns.
_LEAST_VALUES_TO_FIX = BATCH_VALUES // 4
_LEAST_SHARE_TO_FIX = 0.15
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
        terms = Terms(self.owners, incumbents.scope.is_simple)
        self._relax(terms, self._budget(terms, incumbents))
        keeping, dropping = self._branch(terms, incumbents)
        for children, count in self._with_last(keeping):
            yield children._keep_last(count)
        for children, count in self._with_last(dropping):
            yield children._drop_last(count)

    def _budget(self, terms: Terms, incumbents: Incumbents) -> Budget:
        price, size = incumbents.price(self.likely_rss, self.rank), self.inside.sum(axis=1)
        slots = np.minimum(incumbents.most - size, terms.count)
        if not incumbents.each_size:
            is_limited = (slots < terms.count).any() or self.multiplier.any()
            return Budget(price, np.maximum(slots, 0.5) if is_limited else None)
        # One relaxation serves all the open sizes, so it aims at their middle. The multiplier then
        # sets the price, and the criterion's is only where it starts.
        extra = np.arange(self.open_sizes.shape[1]) - size[:, None]
        middle = _mean_where(extra, self.open_sizes & (extra > 0) & (extra <= slots[:, None]))
        self.multiplier = np.where(self.multiplier > 0, self.multiplier, price)
        return Budget(np.zeros_like(price), np.maximum(middle, 0.5))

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

    def _branch(self, terms: Terms, incumbents: Incumbents) -> tuple[Mask, Mask]:
        """The columns that one child keeps, and that the other drops: none if it has no chance."""
        floors, least_rss = self._floors(terms, incumbents)
        priority = self._priority(terms) + 1e-6 * floors.costs
        column = np.where(floors.costs == np.inf, -np.inf, priority).argmax(axis=1)
        term, needs = self.owners[np.arange(len(self)), column, None], incumbents.scope.needs
        rise = (self.slopes**2 / diagonals_of(self.covariance) * (self.owners == term)).max(axis=1)
        is_alive = floors.is_open.any(axis=1)
        keeping = needs[term, self.owners] & is_alive[:, None]
        dropping = needs[self.owners, term] & floors.may_drop(column, self.rss + rise)[:, None]
        if self.gram.size >= _LEAST_VALUES_TO_FIX:
            fixed = self._with_dependants(floors.too_dear(least_rss), incumbents.scope)
            only = is_alive & (fixed.sum(axis=1) >= max(_LEAST_SHARE_TO_FIX * self.width, 2))
            keeping[only], dropping[only], self.cover_age[only] = False, fixed[only], _COVER_EVERY
        return keeping, dropping

    def _floors(self, terms: Terms, incumbents: Incumbents) -> tuple[Floors, Floats]:
        """The places that are still open, and the best floors under the RSS at each."""
        base, costs = perspective.drop_costs(self.gram, self.slopes, self.cover, self.change)
        size = self.inside.sum(axis=1)
        floors = Floors(incumbents, terms, self.rss + base, costs, self.multiplier, self.rank, size)
        least_rss = np.fmax(floors.rss, self.rss[:, None])
        if terms.is_simple:  # with just one more column, the best fit is known exactly
            moments = apply_each(self.gram, self.slopes)
            gain = (moments**2 / diagonals_of(self.gram)).max(axis=1)
            unexplained = np.einsum("mi,mi->m", moments, self.slopes) * SLACK - gain
            least_rss[:, -1] = np.fmax(least_rss[:, -1], self.rss + unexplained)
        if incumbents.each_size:
            floors.is_open &= np.take_along_axis(self.open_sizes, floors.sizes, 1)
        self.least_cost = np.maximum(self.least_cost, floors.close(least_rss))
        self.likely_rss += _RSS_DRIFT * (_mean_where(least_rss, floors.is_open) - self.likely_rss)
        if incumbents.each_size:
            self.open_sizes[:] = False
            self.open_sizes[floors.is_open.nonzero()[0], floors.sizes[floors.is_open]] = True
        return floors, least_rss

    def _with_dependants(self, columns: Mask, scope: Scope) -> Mask:
        """All the columns of these columns' terms, and of the terms that need those."""
        terms = np.zeros_like(self.inside)
        terms[columns.nonzero()[0], self.owners[columns]] = True
        if scope.has_hierarchy:
            terms = terms @ scope.needs.T
        return np.take_along_axis(terms, self.owners, 1)

    def _priority(self, terms: Terms) -> Floats:
        """Branch on a term that carries much of the relaxed fit and pays little for it, or is
        collinear: those are what keep the bound low."""
        squares = diagonals_of(self.gram)
        carried = (self.slopes + self.change) ** 2 * squares
        if terms.is_simple:  # rare levels would make every category look collinear
            carried *= (squares * diagonals_of(self.covariance)) ** 0.25
        return terms.sum(carried) * (1.5 - self.shares)

    def _with_last(self, columns: Mask) -> Iterator[tuple[Self, int]]:
        """Copies of the nodes that have such columns, with those last, in batches by how many."""
        counts = columns.sum(axis=1)
        for count in set(counts.tolist()) - {0}:
            alike = np.flatnonzero(counts == count)
            batch = self.take(alike)
            arrays = [batch.gram, batch.covariance]
            arrays += [matrices.transpose(0, 2, 1) for matrices in arrays]
            arrays += [getattr(batch, name) for name in _BY_COLUMN]
            early = columns[alike, :-count].nonzero()
            late = early[0], (~columns[alike, -count:]).nonzero()[1] - count
            for values in arrays:
                values[early], values[late] = values[late], values[early]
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
