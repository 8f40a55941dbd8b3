"""A model as a statsmodels results object, as one made from a formula would behave."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from statsmodels.base.data import PandasData
from statsmodels.genmod import generalized_linear_model as glm
from statsmodels.regression import linear_model

from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.core.quiet import quietly
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.formula.design import INTERCEPT
from modeldsl.io.frames import frame_grid
from modeldsl.io.grid import Options
from modeldsl.io.tables import to_dataset
from modeldsl.models.model import Model
from modeldsl.models.prediction import Prediction, predict
from modeldsl.models.predictor import Predictor


def statsmodels_results(model: Model, shown: Dataset | None) -> Any:
    """Its rows are labelled by their places in `shown`, if that is the model's data."""
    model.require_errors("A statsmodels result")
    frame, estimated = model.frame, model.estimates.estimated
    index = _index(model, shown)
    design = pd.DataFrame(frame.matrix(), index, frame.design.names).loc[:, estimated]
    y = pd.Series(model.family.target(frame.y), index, name=model.response.name)
    if model.family.is_linear:
        results = _least_squares(model, design, y)
    else:
        results = _likelihood(model, design, y)
    core = getattr(results, "_results", results)
    core.predict = partial(_predict, model.predictor, partial(type(core).predict, core))
    if model.family.has_leverage:
        core.get_prediction = partial(_get_prediction, model.predictor, core)
        core.model.data.__class__, core.model.data.terms = _FormulaData, _Terms(model)
    return results


def _index(model: Model, shown: Dataset | None) -> pd.Index:
    """A row that has been filtered out since gets a negative label, which joins to nothing."""
    rows = model.frame.rows.rows
    if shown is None or shown.origin != model.data.origin or not np.isin(rows, shown.rows).any():
        shown = model.data
    places = pd.Index(shown.rows).get_indexer(rows)
    return pd.Index(np.where(places < 0, -rows, places))


def _covariances(model: Model) -> tuple[Floats, Floats]:
    """A factor of the unscaled covariance, and the covariance in use."""
    estimates = model.estimates
    assert model.fit.unscaled_factor is not None and estimates.covariance_factor is not None
    unscaled, used = (
        estimates.unshifted(factor)[estimates.estimated, 0]
        for factor in (model.fit.unscaled_factor, estimates.covariance_factor)
    )
    return unscaled, used @ used.T


def _with_covariance(results: Any, model: Model, covariance: Floats) -> Any:
    if not model.frame.covariance.is_classical:
        results.cov_params_default = covariance
        results.cov_type = "cluster" if model.frame.covariance.cluster else "HC3"
        results.df_resid_inference = model.estimates.df
    return results


def _least_squares(model: Model, design: pd.DataFrame, y: pd.Series) -> Any:
    frame, (factor, covariance) = model.frame, _covariances(model)
    offset = frame.design.offset(frame.rows)
    y = y if offset is None else y - offset
    if frame.weights is None:
        regression, kind = linear_model.OLS(y, design), linear_model.OLSResults
    else:
        regression = linear_model.WLS(y, design, frame.weights)
        kind = linear_model.RegressionResults
    # Solving these unscaled columns again could lose one of them, so the solution is handed over.
    regression.rank, regression.normalized_cov_params = model.fit.rank, factor @ factor.T
    regression.pinv_wexog = factor @ (regression.wexog @ factor).T
    regression.wexog_singular_values = np.linalg.svd(regression.wexog, compute_uv=False)
    estimates = model.estimates.coefficients[model.estimates.estimated, 0]
    results = kind(regression, estimates, regression.normalized_cov_params)
    results._cache["fittedvalues"] = model.fit.predictor  # with the offset
    return linear_model.RegressionResultsWrapper(_with_covariance(results, model, covariance))


def _likelihood(model: Model, design: pd.DataFrame, y: pd.Series) -> Any:
    family, estimates = model.family, model.estimates
    likelihood = replace(model.frame.problem(), family=family).likelihood(scaled=False)
    coefficients = estimates.coefficients[estimates.estimated]
    if not family.has_leverage:
        if model.frame.weights is not None or not model.frame.covariance.is_classical:
            raise ScriptError(
                f"statsmodels' {family.kind} results have no weights, and no robust errors.",
                "Take the tables from the result of `fit`.",
            )
        results = likelihood.results(design, y, coefficients, estimates.ancillary)
        if outcomes := family.equation_names:  # statsmodels fails to label these
            results.fittedvalues = pd.DataFrame(model.fit.predictor, y.index, list(outcomes))
        return results
    regression, (factor, covariance) = likelihood.backend(design, y), _covariances(model)
    results = regression.fit(coefficients[:, 0], maxiter=1)._results  # for its bookkeeping
    handed = glm.GLMResults(
        regression,
        coefficients[:, 0],
        factor @ factor.T,
        estimates.dispersion,
        use_t=family.estimates_dispersion,
    )
    handed.method, handed.fit_history = results.method, results.fit_history
    handed.converged = model.fit.converged
    if family.weights_are_trials and "aic" in family.criteria:  # to statsmodels they are variances
        handed._cache["llf"] = float(model.context.loglik(model.fit.deviance))
    return glm.GLMResultsWrapper(_with_covariance(handed, model, covariance))


def _prediction(model: Predictor, frame: pd.DataFrame) -> Prediction:
    with quietly():
        data = to_dataset(frame_grid(frame, False), "the frame", Options(), Notes())
        return predict(model, data, Notes())


def _predict(
    model: Predictor, own: Callable[..., Any], exog: Any = None, *rest: Any, **options: Any
) -> Any:
    """Named columns are the raw ones. Anything else is a design, as in statsmodels."""
    if not isinstance(exog, pd.DataFrame | dict) or rest or options or INTERCEPT in exog:
        if exog is None and not options and model.formula.offsets and model.family.is_linear:
            return own.args[0].fittedvalues  # type: ignore[attr-defined]
        return own(exog, False, *rest[1:], **{k: v for k, v in options.items() if k != "transform"})
    frame = pd.DataFrame(exog)
    values = _prediction(model, frame).values
    if values.ndim > 1:
        return pd.DataFrame(values, frame.index, list(model.family.labels))
    return pd.Series(values, frame.index)


def _get_prediction(model: Predictor, results: Any, exog: Any = None, **options: Any) -> Any:
    own = partial(type(results).get_prediction, results)
    if not isinstance(exog, pd.DataFrame | dict) or INTERCEPT in exog:
        return own(exog, **options | {"transform": False})
    frame = pd.DataFrame(exog)
    found = _prediction(model, frame)
    offset = None if found.offset is None else found.of_all(found.offset)
    if offset is not None and not model.family.is_linear:
        options["offset"] = offset
    design = found.of_all(found.design[:, model.estimates.estimated])
    prediction = own(design, transform=False, row_labels=frame.index, **options)
    if offset is not None and model.family.is_linear:
        prediction.predicted += offset
    return prediction


class _Term(NamedTuple):
    label: str
    factors: tuple[str, ...]

    def name(self) -> str:
        return self.label


class _Terms:
    """As much of patsy's DesignInfo as `anova_lm` reads."""

    def __init__(self, model: Model) -> None:
        edges = np.append(0, model.estimates.estimated.cumsum()).tolist()
        self._slices = {_Term("Intercept", ()): slice(0, 1)} if model.formula.intercept else {}
        for term, block in zip(model.formula.terms, model.frame.design.blocks):
            if edges[block.start] < edges[block.stop]:
                own = _Term(str(term), tuple(map(str, term.factors)))
                self._slices[own] = slice(edges[block.start], edges[block.stop])
        self.term_names = [term.label for term in self._slices]
        self.column_names = list(np.array(model.frame.design.names)[model.estimates.estimated])

    @property
    def terms(self) -> list[Any]:
        """With patsy's own intercept, which `anova_lm` looks for, and which does not pickle."""
        from patsy.desc import INTERCEPT as CONSTANT

        return [term if term.factors else CONSTANT for term in self._slices]

    @property
    def design_info(self) -> _Terms:
        return self

    def slice(self, term: Any) -> Any:
        name = term if isinstance(term, str) else term.name()
        return list(self._slices.values())[self.term_names.index(name)]


class _FormulaData(PandasData):
    """statsmodels has had two names for the terms, and leaves either out of a pickle."""

    design_info = model_spec = property(lambda self: self.terms)
