"""Residuals, influence, and tests of a model's assumptions."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from modeldsl.core.columns import Floats
from modeldsl.estimators.fitting import fit
from modeldsl.estimators.problem import Problem
from modeldsl.estimators.scope import Scope
from modeldsl.explain.fit_warnings import dispersion
from modeldsl.families.family import POISSON
from modeldsl.inference.significance import nested_test
from modeldsl.linalg.arrays import (
    lengths_of,
)
from modeldsl.linalg.r_factor import inverse_of, triangle_of
from modeldsl.models import building
from modeldsl.models.model import Model

SHAPIRO_ROWS = 5000  # its p-value is unreliable for more
_MOST_INFLUENTIAL = 10


def per_row(model: Model) -> dict[str, Floats]:
    """As R's augmented output. A GLM's residuals are deviance residuals, as they are there."""
    found, y, fitted = model.fit, model.frame.y, model.fitted
    residual = weighted = y - fitted
    if model.family.is_linear:
        weighted = model.pearson_residuals
    else:
        each = model.prior_weights * model.family.unit_deviance(y, found.predictor)
        residual = weighted = np.sign(residual) * np.sqrt(np.maximum(each, 0))
    spread = np.full(len(y), np.nan) if found.root is None else found.spread(model.frame.matrix())
    leverage = np.minimum(spread * model.working_weights, 1)
    one_less_leverage = np.where(leverage < 1 - 1e-10, 1 - leverage, np.nan)
    left = np.maximum(found.deviance - weighted**2 / one_less_leverage, 0)
    return {
        "observed": y,
        "fitted": fitted,
        "se_fit": np.sqrt(spread * found.dispersion) * model.family.variance(fitted),
        "residual": residual,
        "std_residual": weighted / np.sqrt((found.dispersion or np.nan) * one_less_leverage),
        "leverage": leverage,
        "sigma_without": np.sqrt(left / (found.df_residual - 1 or np.nan)),
        "cooks": (model.pearson_residuals / one_less_leverage) ** 2
        * leverage
        / ((found.dispersion or np.nan) * found.rank),
    }


def assumption_tests(model: Model) -> pd.DataFrame:
    tests: dict[str, tuple[float, float]] = {}
    if model.family.is_linear:
        tests |= {"breusch_pagan": _breusch_pagan(model), "shapiro_wilk": _shapiro_wilk(model)}
    tests["reset"] = _reset(model)
    if model.family is POISSON:
        ratio, df = dispersion(model), model.fit.df_residual
        tests["dispersion"] = ratio, special.chdtrc(df, ratio * df)
    rows = [(name, float(statistic), float(p)) for name, (statistic, p) in tests.items()]
    return pd.DataFrame(rows, columns=["test", "statistic", "p_value"])


def _problem(
    model: Model, columns: list[Floats], intercept: bool, y: Floats, offset: Floats | None
) -> Problem:
    matrix = np.asfortranarray(np.column_stack([*columns, y]))
    scope = Scope([range(intercept, matrix.shape[1] - 1)], intercept)
    return Problem.of(lambda rows: matrix[rows].copy("F"), scope, model.family, y, offset)


def _breusch_pagan(model: Model) -> tuple[float, float]:
    """Koenker's studentized form: n R² of the squared residuals on the predictors."""
    squares = model.pearson_residuals**2
    predictors = model.frame.matrix()[:, model.formula.intercept :]
    problem = _problem(
        model, [np.ones(len(squares)), predictors], True, squares / squares.mean(), None
    )
    qr = problem.qr(problem.scope.everything())
    if qr.rank < 2:
        return np.nan, np.nan
    statistic = len(problem) - qr.rss / problem.column_sds[-1] ** 2
    return statistic, special.chdtrc(qr.rank - 1, statistic)


def _shapiro_wilk(model: Model) -> tuple[float, float]:
    from scipy.stats import shapiro

    residuals = model.pearson_residuals / np.sqrt(model.fit.dispersion)
    if len(residuals) > SHAPIRO_ROWS:
        residuals = np.random.default_rng(1).choice(residuals, SHAPIRO_ROWS, replace=False)
    return tuple(shapiro(residuals)) if len(residuals) > 2 else (np.nan, np.nan)


def _reset(model: Model) -> tuple[float, float]:
    """Ramsey's test: do the square and cube of the fitted values add anything?"""
    frame, eta = model.frame, model.fit.predictor
    if np.ptp(eta) <= 1e-12 * np.abs(eta).max():
        return np.nan, np.nan
    z = (eta - eta.mean() * model.is_centred) / eta.std()
    columns, offset = [frame.matrix(), z**2, z**3], frame.design.offset(frame.rows)
    problem = _problem(model, columns, model.formula.intercept, frame.y, offset)
    larger = fit(replace(problem, weights=frame.weights))
    change, df = model.fit.deviance - larger.deviance, np.int64(larger.rank - model.fit.rank)
    statistic, log_p = nested_test(
        model.family.is_linear, change, df, larger.deviance, larger.df_residual
    )
    return float(statistic), float(np.exp(log_p))


def variance_inflation(model: Model) -> pd.DataFrame:
    """Fox and Monette's generalised VIF, from the correlations of the estimates."""
    if model.is_centred and not model.formula.intercept:  # `0 + g` is the same model as `1 + g`
        frame = replace(model.frame, formula=replace(model.formula, intercept=True))
        model = building.fitted(model.name, model.recipe, frame)
    found, design = model.fit, model.frame.design
    assert found.root is not None
    columns = np.flatnonzero(found.estimated)[model.formula.intercept :]
    root = found.root[columns]
    root = root / lengths_of(root.T)[:, None]
    triangle = triangle_of(root.T) if len(columns) else root
    inverse = inverse_of(triangle)
    rows = []
    for term, block in zip(model.formula.terms, design.blocks):
        own = (block.start <= columns) & (columns < block.stop)
        volumes = (np.linalg.slogdet(part @ part.T)[1] for part in (root[own], inverse[own]))
        rows.append((str(term), int(own.sum()), np.exp(sum(volumes)) if own.any() else np.nan))
    return pd.DataFrame(rows, columns=["term", "df", "gvif"]).astype({"df": int, "gvif": float})


def influential(model: Model, rows: dict[str, Floats]) -> tuple[pd.DataFrame, int]:
    """The rows with the largest Cook's distance, and how many are over 4/n."""
    flagged = np.flatnonzero(rows["cooks"] > 4 / len(model.frame))
    worst = flagged[np.argsort(-rows["cooks"][flagged])[:_MOST_INFLUENTIAL]]
    table = {"row": model.frame.rows.rows[worst]}
    if labels := model.frame.rows.labels:
        table["name"] = np.array([labels.text_at(place) for place in worst], object)
    shown = ("observed", "fitted", "std_residual", "leverage", "cooks")
    return pd.DataFrame(table | {name: rows[name][worst] for name in shown}), len(flagged)
