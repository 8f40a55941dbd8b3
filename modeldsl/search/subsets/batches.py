"""Many nodes of an exact linear search at once, each with equally many undecided columns.

For a node's undecided columns, with those already in projected out, G holds the cross-products,
V is its inverse, and b the coefficients when all are in. Keeping a column projects it out of G and
deletes it from V; dropping it does the reverse. A term of several columns is decided at its first
column, and its other columns, like those of the terms that hierarchy then settles, follow.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.estimators.problem import Problem
from modeldsl.estimators.scope import Scope
from modeldsl.linalg.arrays import (
    apply_each,
    diagonals_of,
)
from modeldsl.linalg.r_factor import triangle_of
from modeldsl.linalg.updatable_qr import UpdatableQR
from modeldsl.search.subsets import bound
from modeldsl.search.subsets.incumbents import Incumbents

_MOST_INFLATION = 1e6  # past this variance inflation, the updates would lose too many digits
_SLACK = 1 - 1e-7  # what rounding may have added to a floor
_COVER_EVERY = 4  # levels of the tree; in between, a node keeps its parent's cover


@dataclass
class Batch:
    gram: Floats
    inverse: Floats
    slopes: Floats
    cover: Floats  # a diagonal that is at least V, which stays so in every descendant
    guess: Floats  # the bound's free vector, to start the next from
    owners: Positions  # each column's term
    rss: Floats  # of the largest model
    price: Floats  # the RSS that a column must save to be worth keeping
    least_cost: Floats  # no model under the node that is still of interest costs less
    rank: Positions  # of the columns already in
    inside: Mask
    outside: Mask
    is_new: Mask  # whether the smallest model has yet to be offered
    open_sizes: Mask  # the sizes that no ancestor's bound has ruled out

    @classmethod
    def of(
        cls, problem: Problem, qr: UpdatableQR, inside: Mask, undecided: Mask, least_cost: float
    ) -> Batch | int | None:
        """The node as a batch of one; or the term that stands in the way; or None."""
        scope = problem.scope
        columns = scope.columns(undecided)[scope.intercept :]
        owners, rest = scope.owners[columns], qr.beside(columns)
        if rest.aliased:
            return int(owners[rest.aliased[0]])
        root, inverse_root = rest.triangle, rest.inverse.copy()
        for term in np.flatnonzero(undecided & (scope.widths > 1)):
            # Recombining a term's own columns changes no model, and uncorrelated ones bound best.
            own = owners == term
            mixing = triangle_of(inverse_root[own].T).T
            inverse_root[own] = np.linalg.solve(mixing, inverse_root[own])
            root[:, own] = root[:, own] @ mixing
        lengths = np.linalg.norm(inverse_root, axis=1)
        root, inverse_root = root * lengths, inverse_root / lengths[:, None]
        gram, inverse = root.T @ root, inverse_root @ inverse_root.T
        inflation = gram.diagonal().max()
        if inflation > _MOST_INFLATION:
            return int(owners[gram.diagonal().argmax()])
        if rest.rss <= max(problem.perfect_rss, 1e-14 * inflation**2 * qr.rss):
            return None
        slopes = inverse_root @ rest.work[: rest.rank, -1]
        one = (gram, inverse, slopes, np.full(len(slopes), np.inf), np.zeros(len(slopes)), owners)
        state = (
            rest.rss,
            0.0,
            least_cost,
            qr.rank,
            inside,
            ~inside & ~undecided,
            True,
            np.ones(len(scope) + 1, bool),
        )
        return cls(*(np.array(value)[None] for value in (*one, *state)))

    @classmethod
    def joined(cls, parts: list[Batch]) -> Batch:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.rss)

    @property
    def width(self) -> int:
        return self.slopes.shape[1]

    def take(self, chosen: Positions | slice) -> Batch:
        return Batch(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def expand(self, incumbents: Incumbents) -> Batch | None:
        """Offer the smallest models, prune, and decide one more column in what is left."""
        nodes = np.arange(len(self))
        must_keep = self.inside[nodes[:, None], self.owners]
        must_drop = self.outside[nodes[:, None], self.owners]
        settled = must_keep | must_drop
        is_whole = settled.sum(axis=1) == 0
        if (fresh := self.is_new & is_whole).any():
            explained = np.einsum("mi,mi->m", apply_each(self.gram, self.slopes), self.slopes)
            incumbents.offer(
                self.inside[fresh], (self.rss + explained)[fresh] * _SLACK, self.rank[fresh]
            )
            self.is_new = self.is_new & ~fresh
        if not self.width:
            return None
        if is_whole.any():
            inherited = self.least_cost
            column, may_keep, may_drop = self._prune(incumbents)
            self.least_cost = np.where(is_whole, self.least_cost, inherited)
        else:
            column, may_keep, may_drop = np.zeros(len(self), np.intp), is_whole, is_whole
        column = np.where(is_whole, column, settled.argmax(axis=1))
        may_keep = np.where(is_whole, may_keep, must_keep[nodes, column])
        may_drop = np.where(is_whole, may_drop, must_drop[nodes, column])
        parents = np.concatenate([np.flatnonzero(may_keep), np.flatnonzero(may_drop)])
        if not len(parents):
            return None
        return self.take(parents)._decided(incumbents.scope, column[parents], int(may_keep.sum()))

    def _prune(self, incumbents: Incumbents) -> tuple[Positions, Mask, Mask]:
        """The column to decide next, and whether keeping it, and dropping it, could pay."""
        nodes, terms = np.arange(len(self)), _Terms(incumbents.scope, self.owners)
        any_size = not incumbents.each_size and incumbents.most == len(incumbents.scope)
        if any_size:
            self.price = incumbents.price(self.rss, self.rank)
        if self.width % _COVER_EVERY == 0 or np.isinf(self.cover[:, 0]).any():
            self.cover = bound.tight_cover(self.inverse, self.slopes + self.guess, self.price)
        state = self.gram, self.slopes, self.cover
        self.guess = bound.improved_guess(*state, self.guess, self.price, terms.mean)
        base, costs = bound.costs(*state, self.guess)

        # Place k is for the models that drop k units. A unit is a whole term where sizes matter.
        # Otherwise it is a column at its term's mean cost, which tracks the rank more closely.
        if any_size or incumbents.scope.is_simple:
            costs = terms.mean(costs)
            terms_left = columns_left = np.arange(self.width, 0, -1)
        else:
            costs, terms_left, columns_left = terms.as_units(costs)
        ranks = self.rank[:, None] + columns_left
        sizes = np.minimum(self.inside.sum(axis=1)[:, None] + terms_left, len(incumbents.scope))
        rising = np.sort(costs, axis=1)
        floors = np.zeros_like(rising)
        np.cumsum(rising[:, :-1], axis=1, out=floors[:, 1:])
        floors += (self.rss + base)[:, None]
        limits = incumbents.limits[sizes]
        if not any_size:
            limits[~self.open_sizes[nodes[:, None], sizes]] = -np.inf

        def lowest_costs(floors: Floats, least: Floats, first: int) -> Floats:
            """Infinite where there is no room."""
            lowest = incumbents.lowest_costs(
                np.maximum(floors, least[:, None]) * _SLACK, ranks[:, first:]
            )
            return np.where((lowest <= limits[:, first:]) & np.isfinite(floors), lowest, np.inf)

        lowest = np.where(ranks > self.rank[:, None], lowest_costs(floors, self.rss, 0), np.inf)
        is_open = lowest < np.inf
        self.least_cost = np.maximum(self.least_cost, lowest.min(axis=1))
        if not any_size:
            self.open_sizes = np.zeros_like(self.open_sizes)
            self.open_sizes[is_open.nonzero()[0], sizes[is_open]] = True
            middle = is_open @ np.arange(self.width) // np.maximum(is_open.sum(axis=1), 1)
            self.price = np.nan_to_num(rising[nodes, middle], posinf=0)

        # Branch on the column that carries most of the relaxed fit.
        weight = (self.slopes + self.guess) ** 2 * diagonals_of(self.gram) + 1e-6 * costs
        column = np.where(np.isfinite(costs), weight, -1).argmax(axis=1)
        alone = self.slopes[nodes, column] ** 2 / self.inverse[nodes, column, column]
        without = lowest_costs(floors[:, :-1] + costs[nodes, column, None], self.rss + alone, 1)
        return (
            column,
            is_open.sum(axis=1) > 0,
            (is_open[:, 1:] & (without < np.inf)).sum(axis=1) > 0,
        )

    def _decided(self, scope: Scope, column: Positions, keeping: int) -> Batch:
        """The children: the first `keeping` nodes keep their column, and the rest drop it."""
        nodes, kept, dropped = np.arange(len(self)), slice(keeping), slice(keeping, None)

        def without(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
            """The values with the last in the column's place, and the column's own."""
            own = values[nodes, column]
            values[nodes, column] = values[:, -1]
            return values[:, :-1], own

        def split(matrices: Floats) -> tuple[Floats, Floats, Floats]:
            rows, own_row = without(matrices)
            return without(rows.transpose(0, 2, 1))[0].transpose(0, 2, 1), *without(own_row)

        gram, gram_row, gram_pivot = split(self.gram)
        inverse, inverse_row, inverse_pivot = split(self.inverse)
        slopes, slope = without(self.slopes)
        owners, term = without(self.owners)
        ratio = inverse_row[dropped] / inverse_pivot[dropped, None]
        gram[kept] -= (gram_row[kept] / gram_pivot[kept, None])[:, :, None] * gram_row[kept, None]
        inverse[dropped] -= ratio[:, :, None] * inverse_row[dropped, None]
        guess = without(self.guess)[0]
        slopes[dropped] -= ratio * slope[dropped, None]
        guess[dropped] += ratio * slope[dropped, None]
        self.rss[dropped] += slope[dropped] ** 2 / inverse_pivot[dropped]
        self.rank[kept] += 1
        self.is_new[kept] = True
        self.inside[kept] |= scope.needs[term[kept]]
        self.outside[dropped] |= scope.needs.T[term[dropped]]
        cover = without(self.cover)[0]
        return replace(
            self, gram=gram, inverse=inverse, slopes=slopes, cover=cover, guess=guess, owners=owners
        )


class _Terms:
    """Gathers a batch's columns by the term that they belong to."""

    def __init__(self, scope: Scope, owners: Positions) -> None:
        self._is_simple = scope.is_simple
        if not scope.is_simple:
            self._widths = scope.widths[owners]
            self._keys = owners + len(scope) * np.arange(len(owners))[:, None]

    def mean(self, values: Floats) -> Floats:
        if self._is_simple:
            return values
        return np.bincount(self._keys.ravel(), values.ravel())[self._keys] / self._widths

    def as_units(self, costs: Floats) -> tuple[Floats, Positions, Positions]:
        """Each term's whole cost on one of its columns, and infinity on the others; and after
        dropping k terms, how many are left and the fewest columns that those could have."""
        leads = np.zeros(costs.shape, bool)
        leads.flat[np.unique(self._keys, return_index=True)[1]] = True
        falling = -np.sort(-self._widths * leads, axis=1)
        columns_left = falling[:, ::-1].cumsum(axis=1)[:, ::-1]
        terms_left = np.maximum(leads.sum(axis=1)[:, None] - np.arange(costs.shape[1]), 0)
        return np.where(leads, self.mean(costs) * self._widths, np.inf), terms_left, columns_left
