"""The top of the branch-and-bound tree, which takes one node at a time and suits any scorer.

A node stands for every model that has all its `inside` terms and any of its `undecided` ones.
None of them has a lower deviance than the largest, or a lower rank than the smallest, and that
gives the bound that always holds. As soon as a node's undecided columns are independent, it is
handed to a kind of `Nodes` that works in batches and has a stronger bound, if the scorer has one.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core import progress
from modeldsl.core.columns import Mask, Positions
from modeldsl.linalg.updatable_qr import UpdatableQR
from modeldsl.search.held_out import CrossValidated, LeaveOneOut
from modeldsl.search.scorers import LinearScorer, NewtonScorer
from modeldsl.search.subsets.glm_nodes import GlmNodes
from modeldsl.search.subsets.held_out_nodes import HeldOutNodes
from modeldsl.search.subsets.incumbents import Incumbents, OutOfTime
from modeldsl.search.subsets.independent import Independent
from modeldsl.search.subsets.linear_nodes import LinearNodes
from modeldsl.search.subsets.node_queue import NodeQueue, Nodes
from modeldsl.search.subsets.tabu_search import Restarts

_WIDEST = 500  # columns of a largest model that is worth fitting
_WIDEST_FOR_FEW = 150  # the same when only a few single columns may still join
_FEW_NODES = 2000  # below this, trying every last term at once beats any bound


@dataclass
class _Node:
    inside: Mask
    undecided: Mask
    floor: float = 0.0  # under the deviance of the largest model
    is_fitted: bool = False  # whether the floor is that model's own deviance
    least_cost: float = -math.inf  # no model under the node costs less


class Tree:
    def __init__(self, incumbents: Incumbents) -> None:
        self.incumbents, self.scope, self.problem = incumbents, incumbents.scope, incumbents.problem
        self.scorer = incumbents.scorer.in_sample
        self.queue = NodeQueue(incumbents)
        self.stack = [_Node(incumbents.kept, ~incumbents.kept)]
        self._is_linear = isinstance(self.scorer, LinearScorer)
        self._has_dual_bound = (
            isinstance(self.scorer, NewtonScorer) and self.problem.family.is_canonical
        )
        self._folds = self._folds_to_bound_by()
        self._has_pairs = self._is_linear and self.scope.is_simple and not self.scope.has_hierarchy
        self._is_aliased = bool(self.problem.qr(self.scope.everything()).aliased)
        self._order = self._dearest_first()

    def search(self, best_is_proved: bool = False) -> None:
        """Offer the incumbents every model that could join them."""
        restarts = Restarts(self.incumbents)
        try:
            for visited in self._explore():
                progress.report(f"{visited:,} branches ruled on")
                self.incumbents.check_time()
                if not best_is_proved:
                    restarts.run_if_due()
        except OutOfTime as late:
            least = min([self.queue.least_cost(), *(node.least_cost for node in self.stack)])
            late.gap = 0.0 if best_is_proved else max(late.best.cost - least, 0.0)
            raise

    def _explore(self) -> Iterator[int]:
        # The other kinds of batch each have a design of their own, so two cannot be joined.
        may_wait, visited = self._is_linear and self._folds is None, 0
        while self.stack:
            self.stack[-1:] = self._expand(self.stack[-1])  # it counts as open until then
            visited += 1
            work = self.queue.work(to_the_end=not (self.stack and may_wait))
            for _ in itertools.chain([None], work):
                yield visited + self.queue.visited

    def _folds_to_bound_by(self) -> Positions | None:
        """None where the held-out bound fails, or `max` binds and the perspective bound wins."""
        incumbents, scorer = self.incumbents, self.incumbents.scorer
        if not (self._is_linear and isinstance(scorer, CrossValidated | LeaveOneOut)):
            return None
        is_full = incumbents.best_size == incumbents.most < len(self.scope)
        return None if is_full else scorer.partition

    def _dearest_first(self) -> Positions:
        """Deciding first on the terms that matter most makes the bound bite early."""
        is_wide = self.scope.width >= len(self.problem)
        self.scorer.reset(self.incumbents.kept if is_wide else self.scope.everything())
        deviance = (
            self.scorer.trials(np.arange(len(self.scope))).deviance if len(self.scope) else []
        )
        return np.argsort(deviance if is_wide else np.negative(deviance), kind="stable")

    def _expand(self, node: _Node) -> list[_Node]:
        inside, undecided = node.inside, node.undecided
        slots = min(self.incumbents.most - int(inside.sum()), int(undecided.sum()))
        if slots < 0:
            return []
        if (self.scorer.model != inside).any():
            self.scorer.reset(inside)
        qr = self.scorer.qr
        if not self._has_room(node, qr.rank, slots):
            return []
        is_perfect = self._is_linear and qr.rss <= self.scorer.perfect
        if slots <= 1 or is_perfect:
            self._finish(inside, undecided & (slots >= 1 and not is_perfect))
            return []
        if slots == 2 and self._has_pairs:
            self._finish(inside, undecided)
            self._finish_pairs(inside, np.flatnonzero(undecided), qr)
            return []

        ranked = self._order[undecided[self._order]]
        if self._is_worth_fitting(inside | undecided, slots):
            self._fit_largest(node)
            if not self._has_room(node, qr.rank, slots):
                return []
            if self._is_worth_batching(len(ranked), slots):
                root = Independent.of(self.problem, qr, inside, ranked)
                if isinstance(root, int):
                    return self._branches(node, root, qr)
                if (nodes := self._batch(root, node.least_cost)) is not None:
                    self.queue.add(nodes)
                    return []
        return self._branches(node, ranked[0], qr)

    def _has_room(self, node: _Node, rank: int, slots: int) -> bool:
        # Only as the margin of another term may a term add no rank.
        least_df = not (self._is_aliased and self.scope.has_hierarchy)
        extra = np.arange(slots + 1)
        costs = self.incumbents.lowest_costs(np.array(node.floor), rank + least_df * extra)
        node.least_cost = float(np.fmin.reduce(costs, initial=math.inf))
        return bool((costs <= self.incumbents.limits[node.inside.sum() + extra]).any())

    def _is_worth_fitting(self, largest: Mask, slots: int) -> bool:
        """Far larger than any model on offer, it would cost much to fit and bound nothing."""
        width = self.scope.intercept + self.scope.widths[largest].sum()
        is_few = slots <= 3 and (self.scope.is_simple or not self._is_linear)
        return bool(width < min(len(self.problem), _WIDEST_FOR_FEW if is_few else _WIDEST))

    def _fit_largest(self, node: _Node) -> None:
        if not node.is_fitted:
            self.scorer.reset(largest := node.inside | node.undecided)
            deviance, rank, *_ = self.scorer.current()
            node.floor, node.is_fitted = np.fmax(node.floor, deviance * (1 - 1e-9)), True
            self.incumbents.offer(largest[None], np.array([node.floor]), np.array([rank]))

    def _is_worth_batching(self, undecided: int, slots: int) -> bool:
        if not self._is_linear:
            return self._has_dual_bound
        if slots > 3 or not self.scope.is_simple or self.incumbents.criterion.resampled:
            return True
        return math.comb(undecided, min(slots - 1 - self._has_pairs, undecided // 2)) > _FEW_NODES

    def _batch(self, root: Independent, least_cost: float) -> Nodes | None:
        if self._has_dual_bound:
            return GlmNodes.of(root, self.incumbents, least_cost)
        if root.is_nearly_perfect:
            return None
        if self._folds is not None:
            return HeldOutNodes.of(root, self._folds, least_cost)
        return LinearNodes.of(root, least_cost)

    def _branches(self, node: _Node, term: int, qr: UpdatableQR) -> list[_Node]:
        """The child without the term and, to be expanded first, the one with it."""
        needing, needed = self.scope.needs[:, term], self.scope.needs[term]
        without = _Node(node.inside, node.undecided & ~needing, node.floor, False, node.least_cost)
        is_margin = np.count_nonzero(node.undecided & needing) > 1
        if self._is_aliased and not is_margin and not qr.beside(self.scope.blocks[term]).rank:
            return [without]  # no model is listed with a term that adds nothing
        return [
            without,
            replace(node, inside=node.inside | needed, undecided=node.undecided & ~needed),
        ]

    def _finish(self, inside: Mask, last: Mask) -> None:
        """Offer the smallest model, and those with one term more."""
        terms = np.flatnonzero(self.scope.movable(inside, last))
        models = np.tile(inside, (len(terms) + 1, 1))
        models[np.arange(len(terms)), terms] = True
        fits = [self.scorer.trials(terms)] if len(terms) else []
        fits.append(self.scorer.current())
        deviance = np.hstack([fit.deviance for fit in fits]) * (1 - 1e-9)
        self.incumbents.offer(models, deviance, np.hstack([fit.rank for fit in fits]))

    def _finish_pairs(self, inside: Mask, terms: Positions, qr: UpdatableQR) -> None:
        """Offer the models with two terms more, the most promising first."""
        first, second = np.triu_indices(len(terms), 1)
        floors = qr.pair_floors(self.scope.first[terms])[first, second]
        rank, size = np.array(qr.rank + 2), int(inside.sum()) + 2
        costs = self.incumbents.lowest_costs(floors, rank)
        hopeful = np.flatnonzero(costs <= self.incumbents.limits[size])
        for some in np.array_split(hopeful[np.argsort(costs[hopeful])], len(hopeful) // 1000 + 1):
            if not len(some) or costs[some[0]] > self.incumbents.limits[size]:
                break
            models = np.tile(inside, (len(some), 1))
            models[np.arange(len(some)), [terms[first[some]], terms[second[some]]]] = True
            self.incumbents.offer(models, floors[some], np.full(len(some), rank))
