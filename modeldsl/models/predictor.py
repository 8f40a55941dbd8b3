"""All that a model needs to predict, as plain data with none of the training rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from modeldsl.core.columns import Column, Positions
from modeldsl.data.replay import Preparation
from modeldsl.estimators.fit import Estimates
from modeldsl.families.family import Family
from modeldsl.formula.design import Design
from modeldsl.formula.terms import Factor, Formula, Term
from modeldsl.models.response import Response


@dataclass(frozen=True, eq=False)
class Predictor:
    name: str
    design: Design  # without the terms that a penalty took out
    response: Response
    estimates: Estimates
    # How new data gets the columns of the terms, of the response and of the weights.
    inputs: Preparation
    outcomes: Preparation
    weights: Preparation | None
    seen_cells: Mapping[Term, Positions]  # the combinations of levels that training had
    commonest: Mapping[Factor, str]  # each category's commonest level in training
    ranges: Mapping[str, Column]  # each column's lowest and highest value there

    @property
    def formula(self) -> Formula:
        return self.design.formula

    @property
    def family(self) -> Family:
        return self.estimates.family

    @property
    def weights_column(self) -> str | None:
        return next(iter(self.weights.patterns)) if self.weights else None
