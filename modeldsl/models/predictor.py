"""All that a model needs to predict, as plain data with none of the training rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from modeldsl.core.columns import Column, Mask, Positions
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


def columns_of(design: Design, terms: Mask) -> Mask:
    """Those of these terms, and the intercept."""
    widths = [len(block) for block in design.blocks]
    return np.append(np.ones(int(design.formula.intercept), bool), terms.repeat(widths))


def narrowed(design: Design, estimates: Estimates, terms: Mask) -> tuple[Design, Estimates]:
    """Without the other terms, whose coefficients are all 0."""
    if terms.all():
        return design, estimates
    return design.narrowed(terms), estimates.on_columns(columns_of(design, terms))
