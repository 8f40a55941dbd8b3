"""Exact subset search: what is asked for, and what is found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from modeldsl.core.columns import Mask
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.problem import Problem
from modeldsl.search.criteria import CriterionContext
from modeldsl.search.scorers import Candidate, Scorer
from modeldsl.search.selection import Choice, Search
from modeldsl.search.subsets.incumbents import Incumbents
from modeldsl.search.subsets.tabu_search import tabu_search
from modeldsl.search.subsets.tree import Tree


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
        Tree(incumbents).search()
        if self.delta is not None and incumbents.entries():
            incumbents.admit_within(self.delta)
            Tree(incumbents).search(best_is_proved=True)
        if not (entries := incumbents.entries()):
            raise ScriptError(
                f"{self.criterion.label} is undefined for every model on {len(problem):,} rows.",
                "Keep fewer terms, or use another criterion.",
            )
        settled = self.settled_on(scorer, entries[0], entries)
        return SubsetsResult(settled.model, self, scorer, context, entries)
