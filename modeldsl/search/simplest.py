"""`subsets ... each size by cv 1se`."""

from __future__ import annotations

from dataclasses import replace

from modeldsl.estimators.problem import Problem
from modeldsl.search.subsets.branch_and_bound import Subsets, SubsetsResult


class SimplestSubset(Subsets):
    def choose(self, problem: Problem) -> SubsetsResult:
        found = super().choose(problem)
        settled = self.settled_on(found.scorer, found.entries[0], found.entries)
        return replace(found, model=settled.model)
