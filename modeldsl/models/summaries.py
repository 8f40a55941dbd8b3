"""The tables that every model gives."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.families.family import BINOMIAL
from modeldsl.inference.significance import f_test
from modeldsl.linalg.arrays import (
    lengths_of,
    row_squares,
)
from modeldsl.linalg.r_factor import r_factor
from modeldsl.models.building import fitted
from modeldsl.models.model import Model
from modeldsl.search.criteria import CRITERIA, Fits, r2, without_dust

_FIGURES = ("r2", "adjr2", "sigma", "rmse", "f", "f_p_value", "loglik", "aic", "bic")


def score(model: Model, criterion: str) -> float:
    """NaN where it does not apply."""
    rule, fit = CRITERIA[criterion], model.fit
    if fit.root is None or (rule.linear_only and not model.family.is_linear):
        return np.nan
    assert rule.score
    value = rule.score(Fits(np.float64(fit.deviance), np.int64(fit.rank)), model.context)
    return float(without_dust(value)) if np.isfinite(value) else np.nan


def model_row(model: Model) -> dict[str, Any]:
    fit, context = model.fit, model.context
    row: dict[str, Any] = {
        "name": model.name,
        "formula": str(model.formula),
        "n": context.n,
        "n_coefficients": fit.rank,
        "df_residual": np.nan if fit.root is None else fit.df_residual,
        "deviance": fit.deviance,
        **dict.fromkeys(_FIGURES, np.nan),
        "family": model.family.name,
    }
    row |= {name: score(model, name) for name in ("adjr2", "aic", "bic")}
    if not np.isnan(row["aic"]):
        row["loglik"] = float(context.loglik(fit.deviance))
    if model.family.is_linear:
        row["r2"] = float(without_dust(r2(Fits(fit.deviance, fit.rank), context)))
        row["rmse"] = float(np.sqrt(np.mean((model.frame.y - model.fitted) ** 2)))
    if model.family.is_linear and fit.root is not None:
        row["sigma"] = float(np.sqrt(fit.dispersion))
        if not fit.is_perfect:
            df = np.int64(fit.rank - model.is_centred)
            f, log_p = f_test(context.total - fit.deviance, df, fit.deviance, fit.df_residual)
            row |= {"f": float(f), "f_p_value": float(np.exp(log_p))}
    return row


def critical_value(model: Model, level: float) -> float:
    tail = (1 + level) / 2
    if model.family.is_linear:
        return float(special.stdtrit(model.fit.df_residual, tail))
    return float(special.ndtri(tail))


def coefficients(model: Model, level: float = 0.95, robust: bool = False) -> pd.DataFrame:
    fit, is_linear = model.fit, model.family.is_linear
    estimates, errors = fit.estimates, np.full(len(fit.estimated), np.nan)
    if fit.root is not None:
        root = _robust_root(model) if robust else fit.root * np.sqrt(fit.dispersion)
        errors = lengths_of(fit.unshifted(root).T)
        estimates, errors = (np.where(fit.estimated, v, np.nan) for v in (estimates, errors))
    statistic = np.where(errors > 0, estimates / errors, np.nan)
    tail = (
        special.stdtr(fit.df_residual, -np.abs(statistic))
        if is_linear
        else special.ndtr(-np.abs(statistic))
    )
    reach = critical_value(model, level) * errors
    standardized = estimates * model.column_sds[:-1] / (model.column_sds[-1] if is_linear else 1)
    standardized[: model.formula.intercept] = np.nan
    table = {
        "term": model.frame.design.names,
        "estimate": estimates,
        "std_error": errors,
        "statistic": statistic,
        "p_value": 2 * tail,
        "low": estimates - reach,
        "high": estimates + reach,
        "standardized": standardized,
    }
    if not is_linear:
        ratio = "odds_ratio" if model.family is BINOMIAL else "rate_ratio"
        for name, source in ((ratio, "estimate"), ("ratio_low", "low"), ("ratio_high", "high")):
            table[name] = np.exp(table[source])
    return pd.DataFrame(table)


def _robust_root(model: Model) -> Floats:
    """A root of the HC3 sandwich."""
    fit = model.fit
    assert fit.root is not None
    if not fit.rank:
        return fit.root
    along = (model.frame.matrix() - fit.shift[:-1]) @ fit.root
    leverage = model.working_weights * row_squares(along)
    if (alone := leverage > 1 - 1e-9).any():
        raise ScriptError(
            f"Robust errors are undefined: row {model.frame.rows.rows[alone.argmax()]} is fitted "
            "exactly, as the only one of its kind.",
            "Merge rare levels, or `filter` that row out.",
        )
    pulls = model.prior_weights * (model.frame.y - model.fitted) / (1 - leverage)
    return fit.root @ r_factor(along * pulls[:, None]).T


def null_model(model: Model) -> Model:
    """The intercept-only model of the same rows, with the same weights and offset."""
    formula = replace(model.formula, terms=(), intercept=True)
    return fitted("baseline", model.recipe, replace(model.frame, formula=formula))


def require_inference(model: Model, what: str) -> None:
    if model.fit.root is None:
        raise ScriptError(
            f"{what} does not apply to {model.name}: a penalized fit has no standard errors.",
            "Judge it with `evaluate` or `crossvalidate`, or `fit` its surviving terms.",
        )
