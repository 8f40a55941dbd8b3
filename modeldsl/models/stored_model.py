"""A model without its training rows, as a .model file holds it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from modeldsl.core.columns import Floats, Mask, Positions
from modeldsl.core.results import Note
from modeldsl.estimators.fit import Estimates
from modeldsl.formula.design import Design
from modeldsl.inference.covariance import Covariance
from modeldsl.models.fitted_model import Caveat, FittedModel, Training
from modeldsl.models.predictor import Predictor
from modeldsl.models.response import Response
from modeldsl.search.criteria import CriterionContext
from modeldsl.syntax.expression_nodes import Node


@dataclass(frozen=True, eq=False)
class StoredModel(FittedModel):
    name: str
    design: Design
    response: Response
    estimates: Estimates
    covariance: Covariance
    surviving_terms: Mask
    predictor: Predictor
    context: CriterionContext
    column_sds: Floats
    training: Training
    headline: str
    is_one_fit: bool
    is_searched: bool
    statements: tuple[str, ...]  # that made it
    filters: tuple[Node, ...]

    # What took the training rows to find out:
    vanishing_errors: Mask
    figures: Mapping[str, Any]  # its row of the table `model`, without its name
    baseline: Estimates  # of the intercept-only model
    row_samples: Mapping[str, Positions]  # some of those rows' numbers, by their origin's digest
    remarks: tuple[Note, ...]  # that go with its coefficients
    caveats: tuple[Caveat, ...]
    likelihood_caveats: tuple[Caveat, ...]
    sentences: tuple[tuple[str, str], ...]  # those of `explain`, the first without its subject
