"""What every model has, with its training rows (`Model`) or without them (`StoredModel`)."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from modeldsl.core.columns import Floats, Mask
from modeldsl.estimators.fit import Estimates
from modeldsl.families.family import Family
from modeldsl.formula.design import Design
from modeldsl.formula.terms import Formula
from modeldsl.inference.covariance import Covariance
from modeldsl.models.predictor import Predictor
from modeldsl.models.response import Response
from modeldsl.search.criteria import CriterionContext
from modeldsl.syntax.expression_nodes import Node

CaveatKind = Literal["separation", "convergence", "overdispersion", "clusters", "weights"]


class Caveat(NamedTuple):
    """A warning that follows the model into every statement that rests on it."""

    kind: CaveatKind
    text: str


class Training(NamedTuple):
    """What a comparison must know of the training rows."""

    name: str  # of their data set
    fingerprint: str  # equal where the responses and weights are, so that likelihoods compare
    deviance: float
    # These two put a transformed response on its original scale.
    log_jacobian: float
    original_rmse: float


class FittedModel:
    name: str
    context: CriterionContext
    column_sds: Floats  # of each column of the design, and last of the response

    if TYPE_CHECKING:  # a field in one kind of model, and a property in the other

        @property
        def design(self) -> Design: ...
        @property
        def response(self) -> Response: ...
        @property
        def estimates(self) -> Estimates: ...
        @property
        def covariance(self) -> Covariance: ...
        @property
        def surviving_terms(self) -> Mask: ...
        @property
        def vanishing_errors(self) -> Mask: ...
        @property
        def filters(self) -> tuple[Node, ...]: ...
        @property
        def predictor(self) -> Predictor: ...
        @property
        def training(self) -> Training: ...
        @property
        def headline(self) -> str: ...
        @property
        def is_one_fit(self) -> bool: ...
        @property
        def is_searched(self) -> bool: ...

    @property
    def formula(self) -> Formula:
        return self.design.formula

    @property
    def family(self) -> Family:
        return self.estimates.family

    @property
    def is_shrunk(self) -> bool:
        """If so it has no standard errors, tests or AIC."""
        return self.estimates.covariance_factor is None

    @property
    def is_centred(self) -> bool:
        """Whether its R² is measured about the mean."""
        return self.context.total_df < self.context.n

    @property
    def response_unit(self) -> float:
        """A standardized coefficient is in these units for each SD of its column."""
        return float(self.column_sds[-1]) if self.family.response_has_free_scale else 1.0

    @property
    def stands_for(self) -> Formula:
        """What its name means in another formula."""
        return self.formula.with_terms(self.surviving_terms)

    def with_context(self, context: CriterionContext) -> Self:
        return replace(self, context=context)  # type: ignore[type-var]
