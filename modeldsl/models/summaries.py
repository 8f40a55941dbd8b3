"""The tables that every model gives."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.core.columns import Floats, Mask
from modeldsl.expressions.evaluator import inputs_of
from modeldsl.formula.terms import Term
from modeldsl.inference.significance import critical_value, f_test, nested_wald_test, two_sided_p
from modeldsl.linalg.arrays import lengths_of
from modeldsl.models.fitted_model import FittedModel
from modeldsl.models.model import Model
from modeldsl.models.predictor import columns_of
from modeldsl.models.stored_model import StoredModel
from modeldsl.search.criteria import CRITERIA, Fits, r2, without_dust
from modeldsl.syntax import expression_nodes as ex

_FIGURES = ("r2", "adjr2", "sigma", "rmse", "f", "f_p_value", "loglik", "aic", "bic")


def tables(model: FittedModel, level: float = 0.95) -> dict[str, pd.DataFrame]:
    found = {"coefficients": coefficients(model, level), "model": pd.DataFrame([model_row(model)])}
    return found | ({"thresholds": thresholds(model, level)} if model.family.thresholds else {})


def score(model: FittedModel, criterion: str) -> float:
    """NaN where it does not apply."""
    rule = CRITERIA[criterion].score
    if not model.is_one_fit or criterion not in model.family.criteria:
        return np.nan
    assert rule
    deviance = model.fit.deviance if isinstance(model, Model) else model.training.deviance
    value = rule(Fits(np.float64(deviance), np.int64(model.estimates.rank)), model.context)
    return float(without_dust(value)) if np.isfinite(value) else np.nan


def model_row(model: FittedModel) -> dict[str, Any]:
    if isinstance(model, StoredModel):
        return {"name": model.name, **model.figures}
    assert isinstance(model, Model)
    fit, context, family = model.fit, model.context, model.family
    row: dict[str, Any] = {
        "name": model.name,
        "formula": str(model.formula),
        "n": context.n,
        "n_coefficients": family.coefficient_count(fit.rank),
        "df_residual": max(fit.df_residual, 0) if model.is_one_fit else np.nan,
        "deviance": fit.deviance,
        **dict.fromkeys(_FIGURES, np.nan),
        "family": family.name,
    }
    row |= {name: score(model, name) for name in ("adjr2", "aic", "bic")}
    if not np.isnan(row["aic"]):
        row["loglik"] = float(context.loglik(fit.deviance))
    return row | (_of_least_squares(model) if family.is_linear else _of_likelihood(model))


def _of_least_squares(model: Model) -> dict[str, float]:
    fit, context = model.fit, model.context
    row = {
        "r2": float(without_dust(r2(Fits(fit.deviance, fit.rank), context))),
        "rmse": float(np.sqrt(np.mean((model.frame.y - fit.predictor) ** 2))),
    }
    if model.is_shrunk:
        return row
    row["sigma"] = float(np.sqrt(fit.estimates.dispersion))
    if fit.is_perfect or not model.is_one_fit:
        return row
    if model.frame.covariance.is_classical:
        df = np.int64(fit.rank - model.is_centred)
        f, log_p = map(
            float, f_test(context.total - fit.deviance, df, fit.deviance, fit.df_residual)
        )
    else:
        x = model.frame.problem().x
        f, _, log_p = nested_wald_test(fit.estimates, x, np.ones((len(x), int(model.is_centred))))
    return row | {"f": f, "f_p_value": float(np.exp(log_p))}


def _of_likelihood(model: Model) -> dict[str, Any]:
    frame, family, fit = model.frame, model.family, model.fit
    empty = replace(frame, formula=replace(frame.formula, terms=())).problem()
    row = {
        "link": family.link.name,
        "null_deviance": replace(empty, family=family).likelihood(scaled=False).least(),
        **family.figures,
    }
    if not fit.is_perfect:  # with θ at its estimate, as R gives it
        row["deviance"] = max(float(family.deviance(frame.y, fit.predictor, frame.weights)), 0.0)
    if family.estimates_dispersion:
        row["dispersion"] = fit.estimates.dispersion
    if frame.y.ndim > 1:
        row["events"] = int(model.context.sample_size)
    return row


def coefficients(model: FittedModel, level: float = 0.95) -> pd.DataFrame:
    """A row for each column of the design, equation by equation."""
    estimates, family = model.estimates, model.family
    values: Any = estimates.coefficients
    errors: Floats = np.full(values.shape, np.nan)
    if estimates.covariance_factor is not None:
        errors = np.hypot.reduce(estimates.unshifted(estimates.covariance_factor), -1, initial=0.0)
        errors[model.vanishing_errors] = np.nan
        values, errors = (
            np.where(estimates.estimated[:, None], v, np.nan) for v in (values, errors)
        )
    units = model.column_sds[:-1] / model.response_unit
    standardized: Floats = values * np.where(_stands_alone(model), units, np.nan)[:, None]
    shown = slice(not family.reports_intercept, None)
    names = model.design.names[shown]
    values, errors, standardized = (v[shown].T.ravel() for v in (values, errors, standardized))
    table: dict[str, Any] = {"term": names * family.equations}
    if outcomes := family.equation_names:
        table = {"outcome": np.repeat(outcomes, len(names)), **table}
    table |= _inference(values, errors, estimates.df, level) | {"standardized": standardized}
    if ratio := family.ratio(model.response.name, bool(model.formula.offsets)):
        sources = {ratio.column: "estimate", "ratio_low": "low", "ratio_high": "high"}
        table |= {name: np.exp(table[source]) for name, source in sources.items()}
    return pd.DataFrame(table)


def thresholds(model: FittedModel, level: float = 0.95) -> pd.DataFrame:
    estimates, count = model.estimates, model.family.ancillaries
    assert estimates.covariance_factor is not None
    factor = estimates.covariance_factor
    values = np.append(0, estimates.ancillary) - estimates.coefficients[0, 0]
    rows = np.pad(factor[len(factor) - count :], [(1, 0), (0, 0)]) - estimates.unshifted(factor)[0]
    table = _inference(values, lengths_of(rows.T), estimates.df, level)
    columns = {name: table[name] for name in ("estimate", "std_error", "low", "high")}
    return pd.DataFrame({"threshold": model.family.thresholds, **columns})


def _inference(values: Floats, errors: Floats, df: float, level: float) -> dict[str, Floats]:
    statistic, reach = (
        np.where(errors > 0, values / errors, np.nan),
        critical_value(df, level) * errors,
    )
    return {
        "estimate": values,
        "std_error": errors,
        "statistic": statistic,
        "p_value": two_sided_p(df, statistic),
        "low": values - reach,
        "high": values + reach,
    }


def _stands_alone(model: FittedModel) -> Mask:
    """The columns that can move by one SD while the others stay: none in a product or a power."""
    terms = model.formula.terms
    products = (term for term in terms if _is_product(term))
    is_alone = np.ones(len(terms), bool)
    if tied := {name for term in products for name in term.inputs}:
        is_alone[:] = [tied.isdisjoint(term.inputs) for term in terms]
    alone = columns_of(model.design, is_alone)
    alone[: model.formula.intercept] = False
    return alone


def _is_product(term: Term) -> bool:
    first = term.factors[0]
    if len(term.factors) > 1 or first.power != 1:
        return True
    if isinstance(first.expression, ex.Name):
        return False
    return bool(first.basis) or any(map(_multiplies, ex.walk(first.values)))


def _multiplies(node: ex.Node) -> bool:
    if not isinstance(node, ex.Operation):
        return False
    varying = sum(bool(inputs_of(operand)) for operand in node.operands)
    return "^" in node.operators or (set(node.operators) == {"*"} and varying > 1)
