"""Principal components regression and partial least squares, and how many components to use."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from modeldsl.core.columns import Floats, Positions
from modeldsl.estimators.components import ComponentPath
from modeldsl.estimators.problem import Problem
from modeldsl.search.folds import Folding
from modeldsl.search.selection import Choice
from modeldsl.search.splits import Fold
from modeldsl.search.tuning import ErrorCurve, cross_validated, suits_threads


@dataclass(frozen=True, eq=False)
class ComponentCurve(ErrorCurve):
    components: Positions  # from 1, to the most that every training set has rows for


@dataclass(frozen=True, eq=False)
class ComponentsResult(Choice):
    search: Components
    count: int  # fewer than were asked for, if the columns have no more
    estimates: Floats
    curve: ComponentCurve | None

    def coefficients(self, problem: Problem) -> Floats:
        return self.estimates

    def held_fixed(self) -> Components:
        return replace(self.search, count=self.count)


@dataclass(frozen=True)
class Components:
    method: str  # "pcr" or "pls"
    count: int | str  # of components, or the rule that picks it
    folding: Folding
    by, keep = "cv", ()

    def choose(self, problem: Problem) -> ComponentsResult:
        path, curve = ComponentPath(problem, self.method), None
        if isinstance(self.count, str):
            curve = self._curve(problem, path.rank)
            wanted = int(curve.components[curve.best(self.count)])
        else:
            wanted = self.count
        count = min(wanted, path.rank)
        model = problem.scope.everything()
        return ComponentsResult(model, self, count, path.coefficients(count), curve)

    def curve(self, problem: Problem) -> ComponentCurve:
        return self._curve(problem, ComponentPath(problem, self.method).rank)

    def _curve(self, problem: Problem, rank: int) -> ComponentCurve:
        fewest_rows = min(splits.fewest_training_rows for splits in self.folding.splits(problem))
        counts = range(1, max(min(rank, fewest_rows - problem.scope.intercept), 1) + 1)

        def errors_on(number: int, fold: Fold) -> Floats:
            return ComponentPath(fold.training, self.method).errors(fold.test, counts)

        errors, standard_errors = cross_validated(
            problem, self.folding, errors_on, suits_threads(problem)
        )
        return ComponentCurve(errors, standard_errors, np.array(counts))
