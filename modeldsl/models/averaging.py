"""The model that an average makes, and its report."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.estimators.problem import Problem
from modeldsl.models.building import finished
from modeldsl.models.model import Model
from modeldsl.models.recipe import Recipe
from modeldsl.models.search_report import SearchReport
from modeldsl.search.averaging.average import AverageResult, Averaging

CONFIDENCE = 0.95  # the weight that a confidence set of models holds


@dataclass(frozen=True, eq=False, kw_only=True)
class AverageReport(SearchReport):
    search: Averaging
    count: int  # of the models averaged
    unscored: int  # the candidates that did not converge, or have no score on so few rows
    confidence_set: int  # how many of the best models it takes to hold `CONFIDENCE`


class AveragedModel(Model):
    """Its formula is the whole scope. It has standard errors, but no likelihood of its own."""

    @property
    def is_one_fit(self) -> bool:
        return False

    @property
    def is_searched(self) -> bool:
        return bool(self.recipe.parents)  # its errors allow for the choice among its own models

    @property
    def headline(self) -> str:
        return f"average of models within {self.formula}"

    def require_errors(self, what: str) -> None:
        assert self.report
        best = self.report.tables["models"].formula.iloc[0]
        instead = f"The best of them is `fit {best}`."
        if what in ("`robust`", "`cluster`"):
            instead = f"Give {what} to `average` itself."
        raise ScriptError(f"{what} needs one fit, and {self.name} averages many.", instead)


@finished.register
def _averaged(
    choice: AverageResult, name: str, recipe: Recipe, problem: Problem, notes: Notes
) -> Model:
    fit, context = choice.fit(problem), replace(choice.context, loglik_constant=math.nan)
    if problem.qr(choice.model).aliased and problem.scope.width < len(problem):
        notes.warn(
            "Some columns hold the same information as others. Models that give the same fit count "
            "once, as the one whose terms were written first, and that favours those terms."
        )
    report = _report(choice, recipe, fit.is_perfect)
    return AveragedModel(name, recipe, recipe.scope, fit, context, problem.column_sds, report)


def _report(choice: AverageResult, recipe: Recipe, is_perfect: bool) -> AverageReport:
    scope, search, places = recipe.scope.formula, choice.search, choice.best(choice.search.top)
    masks, costs = choice.members.masks(places), choice.costs[places]
    models = {
        "formula": [str(scope.with_terms(mask)) for mask in masks],
        "size": masks.sum(axis=1),
        "score": np.nan if is_perfect else costs,
        "delta": np.nan if is_perfect else costs - costs[0],
        "weight": choice.weights[places],
    }
    importance = pd.DataFrame({"term": scope.term_names, "weight": choice.importance})
    held = np.sort(choice.weights)[::-1].cumsum()
    return AverageReport(
        title=f"Model averaging by {search.criterion.label}",
        tables={
            "models": pd.DataFrame(models),
            "importance": importance.sort_values(
                "weight", ascending=False, kind="stable", ignore_index=True
            ),
        },
        chosen=None,
        model=choice.model,
        held_fixed=choice.held_fixed(),
        chooses_terms=False,
        search=search,
        count=choice.count,
        unscored=int(np.isnan(choice.costs).sum()),
        confidence_set=int(held.searchsorted(CONFIDENCE)) + 1,
    )
