"""A model: the recipe that made it, and the fit that the recipe gave."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.data.dataset import Dataset
from modeldsl.estimators.fitting import Fit
from modeldsl.estimators.problem import Problem
from modeldsl.families.family import Family
from modeldsl.formula.terms import Formula
from modeldsl.models.model_frame import ModelFrame
from modeldsl.models.response import Response
from modeldsl.models.search_report import SearchReport
from modeldsl.search.criteria import CriterionContext
from modeldsl.search.penalized import Penalty
from modeldsl.search.selection import Fixed, Selection


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that it takes to make the model again from other rows."""

    scope: ModelFrame
    selection: Selection = field(default_factory=Fixed)

    @property
    def is_penalized(self) -> bool:
        return isinstance(self.selection, Penalty)

    def problem(self) -> Problem:
        return self.scope.problem(self.selection.folding, exact_columns=self.is_penalized)


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    recipe: Recipe
    frame: ModelFrame  # the chosen formula, on the scope's rows
    fit: Fit
    context: CriterionContext
    column_sds: Floats  # the standard deviation of each column of the design, and of the response
    report: SearchReport | None = None  # of the search that chose it

    @property
    def formula(self) -> Formula:
        return self.frame.formula

    @property
    def data(self) -> Dataset:
        return self.frame.data

    @property
    def response(self) -> Response:
        return self.frame.response

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def is_searched(self) -> bool:
        """Whether `step` or `subsets` chose its terms."""
        return self.report is not None and not self.recipe.is_penalized

    @property
    def headline(self) -> str:
        """The formula, or for a penalized fit of many terms what was done to them."""
        if self.report and self.recipe.is_penalized and len(self.formula.terms) > 6:
            return (
                f"{self.report.title} of {self.response.name} on {len(self.formula.terms):,} terms"
            )
        return str(self.formula)

    def right_sides(self, formulas: Iterable[str]) -> list[str]:
        """Printed formulas of this model's response, without it."""
        return [formula.removeprefix(f"{self.response.name} ~ ") for formula in formulas]

    @property
    def is_centred(self) -> bool:
        """Whether its R² is measured about the mean."""
        return self.context.total_df < self.context.n

    @property
    def unit_changes(self) -> Floats:
        """For each coefficient, a shifted row or difference of rows that depends on it alone."""
        changes = np.diag(self.column_sds[:-1])
        changes[: self.formula.intercept] = np.eye(1, len(changes)) - self.fit.shift[:-1]
        return changes

    @property
    def fitted(self) -> Floats:
        return self.family.mean(self.fit.predictor)

    @property
    def prior_weights(self) -> Floats:
        weights = self.frame.weights
        return np.ones(len(self.frame)) if weights is None else weights

    @property
    def working_weights(self) -> Floats:
        return self.prior_weights * self.family.variance(self.fitted)

    @property
    def pearson_residuals(self) -> Floats:
        variance = np.maximum(self.family.variance(self.fitted), 1e-300)
        return (self.frame.y - self.fitted) * np.sqrt(self.prior_weights / variance)
