"""A model: the recipe that made it, and the fit that the recipe gave."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from modeldsl.columns import Floats
from modeldsl.data.dataset import Dataset
from modeldsl.formula.terms import Formula
from modeldsl.models.accounts import Account
from modeldsl.models.response import Response
from modeldsl.models.sample import Sample
from modeldsl.search.penalized import Penalty
from modeldsl.search.selection import Fixed, Selection
from modeldsl.stats.criteria import Yardstick
from modeldsl.stats.families import Family
from modeldsl.stats.fitting import Fit
from modeldsl.stats.problem import Problem


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that it takes to make the model again from other rows."""

    scope: Sample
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
    sample: Sample  # the chosen formula, on the scope's rows
    fit: Fit
    yardstick: Yardstick
    spreads: Floats  # the standard deviation of each column of the design, and of the response
    account: Account | None = None  # of the search that chose it

    @property
    def formula(self) -> Formula:
        return self.sample.formula

    @property
    def data(self) -> Dataset:
        return self.sample.data

    @property
    def response(self) -> Response:
        return self.sample.response

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def is_searched(self) -> bool:
        """Whether `step` or `subsets` chose its terms."""
        return self.account is not None and not self.recipe.is_penalized

    @property
    def headline(self) -> str:
        """The formula, or for a penalized fit of many terms what was done to them."""
        if self.account and self.recipe.is_penalized and len(self.formula.terms) > 6:
            return (
                f"{self.account.title} of {self.response.name} on {len(self.formula.terms):,} terms"
            )
        return str(self.formula)

    def right_sides(self, formulas: Iterable[str]) -> list[str]:
        """Printed formulas of this model's response, without it."""
        return [formula.removeprefix(f"{self.response.name} ~ ") for formula in formulas]

    @property
    def is_centred(self) -> bool:
        """Whether its R² is measured about the mean."""
        return self.yardstick.total_df < self.yardstick.n

    @property
    def unit_changes(self) -> Floats:
        """For each coefficient, a shifted row or difference of rows that depends on it alone."""
        changes = np.diag(self.spreads[:-1])
        changes[: self.formula.intercept] = np.eye(1, len(changes)) - self.fit.shift[:-1]
        return changes

    @property
    def fitted(self) -> Floats:
        return self.family.mean(self.fit.predictor)

    @property
    def prior_weights(self) -> Floats:
        weights = self.sample.weights
        return np.ones(len(self.sample)) if weights is None else weights

    @property
    def working_weights(self) -> Floats:
        return self.prior_weights * self.family.variance(self.fitted)

    @property
    def pearson_residuals(self) -> Floats:
        variance = np.maximum(self.family.variance(self.fitted), 1e-300)
        return (self.sample.y - self.fitted) * np.sqrt(self.prior_weights / variance)
