"""What the perspective bound rules out, given the incumbents."""

from __future__ import annotations

import numpy as np

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.search.subsets.incumbents import Incumbents
from modeldsl.search.subsets.node_queue import SLACK
from modeldsl.search.subsets.perspective import Terms


class Floors:
    """For m nodes of w columns, at place k: floors for the models that drop k units.

    A unit is a column at its term's mean cost, which tracks the rank closely. Only where each size
    has its own incumbents is it a whole term. Every array here is (m, w).
    """

    def __init__(
        self,
        incumbents: Incumbents,
        terms: Terms,
        base: Floats,
        costs: Floats,
        multiplier: Floats,
        rank: Positions,
        size: Positions,
    ) -> None:
        """`base` and `costs` are the bound's. `rank` and `size` are of the smallest models."""
        self._incumbents, self._units = incumbents, terms.widths
        terms_left = columns_left = np.arange(costs.shape[1], 0, -1)
        if not terms.is_simple and incumbents.each_size:
            costs, terms_left, columns_left = terms.as_units(costs)
            self._units = np.ones_like(costs)
        elif not terms.is_simple:
            # The multiplier stands in for the limit on size, which so many terms must go to meet.
            costs = terms.mean(costs) - multiplier[:, None] / terms.widths
            base = base + multiplier * (size + terms.count - incumbents.most)
            terms_left = np.ones_like(columns_left)
        self.costs, self._rising = costs, np.sort(costs, axis=1)
        self.rss = np.zeros_like(costs)
        np.cumsum(self._rising[:, :-1], axis=1, out=self.rss[:, 1:])
        self.rss += base[:, None]
        self.sizes = np.minimum(size[:, None] + terms_left, len(incumbents.scope))
        self._ranks, self._limits = rank[:, None] + columns_left, incumbents.limits[self.sizes]
        # The smallest model is offered by itself, and has no place here.
        self.is_open = (self._ranks > rank[:, None]) & (self.rss != np.inf)

    def _lowest_costs(self, rss: Floats, first: int = 0) -> Floats:
        return self._incumbents.lowest_costs(rss * SLACK, self._ranks[:, first:])

    def close(self, rss: Floats) -> Floats:
        """Close the places that these floors leave no chance. Returns each node's least cost."""
        lowest = self._lowest_costs(rss)
        self.is_open &= lowest <= self._limits
        return np.where(self.is_open, lowest, np.inf).min(axis=1)

    def may_drop(self, column: Positions, rss: Floats) -> Mask:
        """Whether each node has a chance without its column, when it has at least this RSS."""
        cost = self.costs[np.arange(len(column)), column]
        lowest = self._lowest_costs(np.fmax(self.rss[:, :-1] + cost[:, None], rss[:, None]), 1)
        return np.any((lowest <= self._limits[:, 1:]) & self.is_open[:, 1:], axis=1)

    def too_dear(self, rss: Floats) -> Mask:
        """Columns of the terms that no model of interest keeps: reduced-cost fixing.

        To keep a cheap unit, a model must drop a dearer one in its place. That may take more room
        than any open place has. The room is estimated from the floors `rss`, and then proved.
        """
        lowest, step = self._lowest_costs(rss), 1e-3 * rss
        slope = (self._lowest_costs(rss + step) - lowest) / step
        ceiling = rss / SLACK + 1.05 * (self._limits - lowest) / slope
        room = np.where(self._lowest_costs(ceiling) > self._limits, ceiling - self.rss, np.inf)
        most_room = room.max(axis=1, where=self.is_open, initial=0, keepdims=True)
        next_cost = self._rising.min(axis=1, where=self.is_open, initial=np.inf, keepdims=True)
        return self._units * (next_cost - self.costs) > most_room
