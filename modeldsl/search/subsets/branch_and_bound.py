"""Exact subset search, by branch and bound over whole terms.

A node stands for every model that has all its `inside` terms and any of its `undecided` ones.
None of them has a lower deviance than the largest, or a lower rank than the smallest, and that
gives the bound that always holds. As soon as a linear node's undecided columns are independent,
it is handed to `batches`, which has a far stronger bound.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modeldsl.core import progress
from modeldsl.core.columns import Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.problem import Problem
from modeldsl.linalg.updatable_qr import UpdatableQR
from modeldsl.search.criteria import CriterionContext
from modeldsl.search.scorers import Candidate, LinearScorer, Scorer
from modeldsl.search.selection import Choice, Search
from modeldsl.search.subsets.batches import Batch
from modeldsl.search.subsets.incumbents import Incumbents, OutOfTime
from modeldsl.search.subsets.node_queue import NodeQueue
from modeldsl.search.subsets.tabu_search import tabu_search

_WIDEST = 300  # columns; this also bounds the memory that waiting batches take
_FEW_NODES = 2000  # below this, trying every last term at once beats any bound


@dataclass(frozen=True, eq=False)
class SubsetsResult(Choice):
    search: Subsets
    scorer: Scorer
    context: CriterionContext
    entries: list[Candidate]  # best first

    @property
    def by_size(self) -> Mapping[int, Mask]:
        worst_first = reversed(self.entries if self.search.each_size else [])
        sized = {entry.size: entry.model for entry in worst_first}
        return dict(sorted(sized.items()))


@dataclass(frozen=True, kw_only=True)
class Subsets(Search):
    """Lists the `top` best models, or with `each_size` the `per_size` best of each size.

    With `delta` it lists instead every model whose cost is within that much of the best.
    """

    top: int
    seconds: float
    per_size: int = 1
    delta: float | None = None

    def choose(self, problem: Problem) -> SubsetsResult:
        kept = problem.scope.mask(self.keep)
        scorer, context = self.scorer(problem, kept), self.context(problem, kept)
        most = len(kept) if self.most is None else min(self.most, len(kept))
        each_size = self.each_size and self.delta is None
        top = self.per_size if each_size else self.top if self.delta is None else 1
        incumbents = Incumbents(scorer, self.criterion, context, most, top, each_size, self.seconds)
        incumbents.judge(kept)
        tabu_search(incumbents)
        _Tree(incumbents).search()
        if self.delta is not None and incumbents.entries():
            incumbents.admit_within(self.delta)
            _Tree(incumbents).search(best_is_proved=True)
        if not (entries := incumbents.entries()):
            raise ScriptError(
                f"{self.criterion.label} is undefined for every model on {len(problem):,} rows.",
                "Keep fewer terms, or use another criterion.",
            )
        return SubsetsResult(entries[0].model, self, scorer, context, entries)


class _Node(NamedTuple):
    inside: Mask
    undecided: Mask
    floor: float  # under the deviance of the largest model
    is_exact: bool  # whether the floor is that model's own deviance
    least_cost: float  # no model under the node costs less


class _Tree:
    def __init__(self, incumbents: Incumbents) -> None:
        self.incumbents, self.scope, self.problem = incumbents, incumbents.scope, incumbents.problem
        self.scorer = incumbents.scorer.in_sample
        self.queue = NodeQueue(incumbents)
        self.stack = [_Node(incumbents.kept, ~incumbents.kept, 0.0, False, -math.inf)]

    def search(self, best_is_proved: bool = False) -> None:
        try:
            for done in self._explore():
                progress.report(done)
                self.incumbents.check_time()
        except OutOfTime as late:
            least = min([self.queue.least_cost(), *(node.least_cost for node in self.stack)])
            late.gap = 0.0 if best_is_proved else max(late.best.cost - least, 0.0)
            raise

    def _explore(self) -> Iterator[str]:
        self._order = self._dearest_first()
        # Only as the margin of another term may a term add no rank.
        is_aliased = bool(self.problem.qr(self.scope.everything()).aliased)
        self._least_df = int(not (is_aliased and self.scope.has_hierarchy))
        stack, visited = self.stack, 0
        while stack:
            stack[-1:] = self._expand(stack[-1])
            visited += 1
            for _ in itertools.chain([None], self.queue.work(to_the_end=not stack)):
                yield f"{visited + self.queue.visited:,} branches ruled on"

    def _dearest_first(self) -> Positions:
        """Deciding first on the terms that matter most makes the bound bite early."""
        is_wide = self.scope.width >= len(self.problem)
        self.scorer.reset(self.incumbents.kept if is_wide else self.scope.everything())
        deviance = (
            self.scorer.trials(np.arange(len(self.scope))).deviance if len(self.scope) else []
        )
        return np.argsort(deviance if is_wide else np.negative(deviance), kind="stable")

    def _expand(self, node: _Node) -> list[_Node]:
        inside, undecided, floor, is_exact, least_cost = node
        incumbents, size, open_count = self.incumbents, int(inside.sum()), int(undecided.sum())
        slots = min(incumbents.most - size, open_count)
        if slots < 0:
            return []
        if (self.scorer.model != inside).any():
            self.scorer.reset(inside)
        qr = self.scorer.qr
        extra = np.arange(slots + 1)

        def has_room() -> bool:
            nonlocal least_cost
            costs = incumbents.lowest_costs(np.array(floor), qr.rank + self._least_df * extra)
            least_cost = float(np.fmin.reduce(costs, initial=math.inf))
            return bool((costs <= incumbents.limits[size + extra]).any())

        if not has_room():
            return []
        is_linear = isinstance(self.scorer, LinearScorer)
        is_perfect = is_linear and qr.rss <= self.scorer.perfect
        if slots <= 1 or is_perfect:
            self._finish(inside, undecided & (slots >= 1 and not is_perfect))
            return []
        is_plain = self.scope.is_simple and not self.scope.has_hierarchy and is_linear
        if slots == 2 and is_plain:
            self._finish(inside, undecided)
            self._finish_pairs(inside, np.flatnonzero(undecided), qr)
            return []
        largest = inside | undecided
        # Far larger than any model on offer, the largest would cost much to fit and bound nothing.
        width = self.scope.intercept + self.scope.widths[largest].sum()
        is_near = width < min(len(self.problem), _WIDEST if slots > 3 else _WIDEST // 2)
        if is_near and not is_exact:
            self.scorer.reset(largest)
            deviance, rank, *_ = self.scorer.current()
            floor, is_exact = np.fmax(floor, deviance * (1 - 1e-9)), True
            incumbents.offer(largest[None], np.array([floor]), np.array([rank]))
            if not has_room():
                return []
        term = self._order[undecided[self._order].argmax()]
        is_large = math.comb(open_count, min(slots - 1 - is_plain, open_count // 2)) > _FEW_NODES
        worth_batching = is_large or slots > 3 or incumbents.criterion.resampled
        if is_linear and is_near and worth_batching:
            batch = Batch.of(self.problem, qr, inside, undecided, least_cost)
            if isinstance(batch, Batch):
                self.queue.add(batch)
                return []
            term = term if batch is None else batch
        with_term = inside | self.scope.needs[term]
        return [
            _Node(inside, undecided & ~self.scope.needs[:, term], floor, False, least_cost),
            _Node(with_term, undecided & ~with_term, floor, is_exact, least_cost),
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
