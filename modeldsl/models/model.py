"""A model: the recipe that made it, and the fit that the recipe gave on its rows."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modeldsl.core.columns import Column, Floats, Mask
from modeldsl.core.errors import ScriptError
from modeldsl.data.dataset import Dataset
from modeldsl.data.replay import Preparation
from modeldsl.estimators.fit import Estimates, Fit
from modeldsl.expressions.evaluator import inputs_of
from modeldsl.formula.design import Design
from modeldsl.formula.terms import Factor, Formula
from modeldsl.inference.covariance import Covariance
from modeldsl.models.fitted_model import FittedModel, Training
from modeldsl.models.model_frame import ModelFrame
from modeldsl.models.predictor import Predictor, narrowed
from modeldsl.models.recipe import Recipe
from modeldsl.models.response import Response
from modeldsl.models.search_report import SearchReport
from modeldsl.search.criteria import CriterionContext
from modeldsl.syntax.expression_nodes import Node

_ROUNDING = 1e-6  # of the classical error


@dataclass(frozen=True, eq=False)
class Model(FittedModel):
    name: str
    recipe: Recipe
    frame: ModelFrame  # the chosen formula, on the scope's rows
    fit: Fit
    context: CriterionContext
    column_sds: Floats  # of each column of the design, and last of the response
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
    def estimates(self) -> Estimates:
        return self.fit.estimates

    @property
    def design(self) -> Design:
        return self.frame.design

    @property
    def covariance(self) -> Covariance:
        return self.frame.covariance

    @property
    def filters(self) -> tuple[Node, ...]:
        """The conditions of its `where` on the data's own columns."""
        return self.recipe.filters

    @property
    def is_one_fit(self) -> bool:
        """Whether it is the plain fit of its formula, with a likelihood and degrees of freedom."""
        return not self.is_shrunk

    @property
    def is_searched(self) -> bool:
        """Whether its own rows may have chosen the terms whose p-values it shows."""
        return self.recipe.searches and not self.is_shrunk

    @property
    def has_chosen_terms(self) -> bool:
        """Whether other rows could have given its name other terms to stand for."""
        return bool(self.recipe.parents or (self.report and self.report.chooses_terms))

    @property
    def headline(self) -> str:
        """The formula, or for a shrunken fit of many terms what was done to them."""
        if self.report and self.is_shrunk and (terms := len(self.formula.terms)) > 6:
            return f"{self.report.title} of {self.response.name} on {terms:,} terms"
        return str(self.formula)

    def moves_with(self, factor: Factor, name: str) -> bool:
        """Whether a change in the column changes the factor."""
        return any(self.data.depends_on(each, [name]) for each in factor.inputs)

    def right_sides(self, formulas: Iterable[str]) -> list[str]:
        """Printed formulas of this model's response, without it."""
        return [formula.removeprefix(f"{self.response.name} ~ ") for formula in formulas]

    @property
    def prior_weights(self) -> Floats:
        weights = self.frame.weights
        return np.ones(len(self.frame)) if weights is None else weights

    def require_errors(self, what: str) -> None:
        require_errors(self.name, self.estimates, what)

    @property
    def surviving_terms(self) -> Mask:
        """Those of its formula that a penalty has not taken out."""
        return (
            self.report.model if self.report and self.is_shrunk else self.frame.scope.everything()
        )

    @property
    def predicting_columns(self) -> Mask:
        return self.frame.scope.column_masks(self.surviving_terms)

    @property
    def vanishing_errors(self) -> Mask:
        """(columns, equations): where a clustered error is only rounding."""
        estimates, plain = self.estimates, self.fit.unscaled_factor
        if not self.covariance.cluster or plain is None or estimates.covariance_factor is None:
            return np.zeros(estimates.coefficients.shape, bool)
        own, classical = (
            np.hypot.reduce(estimates.unshifted(factor), -1, initial=0.0)
            for factor in (estimates.covariance_factor, plain * estimates.dispersion**0.5)
        )
        return own < _ROUNDING * classical

    @cached_property
    def training(self) -> Training:
        response = self.response
        y, jacobian, rmse = response.original(self.frame.y), 0.0, np.nan
        if transform := response.transform:
            jacobian = float(transform.log_slope(y).sum())
            rmse = float(np.sqrt(np.mean((y - transform.undo(self.fit.predictor)) ** 2)))
        rounded = np.append(y, self.prior_weights).astype("<f4")  # so that exp(log(y)) is y
        fingerprint = hashlib.sha256(rounded.tobytes()).hexdigest()[:8]
        return Training(self.data.name, fingerprint, self.fit.deviance, jacobian, rmse)

    @cached_property
    def predictor(self) -> Predictor:
        frame = self.frame
        design, estimates = narrowed(frame.design, self.estimates, self.surviving_terms)
        formula, values = design.formula, design.values(frame.rows)
        outcomes = [name for part in formula.outcomes for name in inputs_of(part)]
        cells = design.cells(values)
        return Predictor(
            self.name,
            design,
            frame.response,
            estimates,
            Preparation.of(frame.data, formula.predictors),
            Preparation.of(frame.data, outcomes, is_response=True),
            Preparation.of(frame.data, [name]) if (name := frame.weights_column) else None,
            {term: np.flatnonzero(np.bincount(numbers)) for term, numbers in cells.items()},
            {f: column.typical.text_at(0) for f, column in values.items() if column.levels},
            _ranges(formula, frame.rows),
        )


def require_errors(name: str, estimates: Estimates, what: str) -> None:
    if estimates.covariance_factor is None:
        raise ScriptError(
            f"{what} does not apply to {name}: a shrunken fit has no standard errors.",
            f"Judge it with `evaluate` or `crossvalidate`; `fit {name}` refits its terms.",
        )


def _ranges(formula: Formula, rows: Dataset) -> dict[str, Column]:
    names = dict.fromkeys(name for factor in formula.factors for name in factor.inputs)
    ranges = {}
    for name, column in ((name, rows.columns[name]) for name in names):
        if column.levels is None and len(present := column.values[~column.missing]):
            ranges[name] = replace(column, values=np.array([present.min(), present.max()]))
    return ranges
