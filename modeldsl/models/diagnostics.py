"""Residuals, influence, and tests of a model's assumptions."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.core.columns import Column, Floats
from modeldsl.data.frames import to_array
from modeldsl.inference.assumptions import TESTS
from modeldsl.inference.covariance import Covariance
from modeldsl.inference.influence import EXACTLY_FITTED, influence
from modeldsl.linalg.arrays import lengths_of
from modeldsl.linalg.r_factor import inverse_of, triangle_of
from modeldsl.models import building
from modeldsl.models.model import Model

_MOST_INFLUENTIAL = 10


def per_row(model: Model) -> dict[str, Floats]:
    """As R's augmented output. Outside linear models, residuals are deviance residuals.

    With several levels, `observed` and `fitted` are places among them.
    """
    fit, family, y, problem = model.fit, model.family, model.frame.y, model.frame.problem()
    leverage, cooks = influence(problem, fit)
    left = np.where(leverage < EXACTLY_FITTED, 1 - leverage, np.nan)
    residual = family.residuals(y, fit.predictor, model.prior_weights)
    squares = np.maximum(model.prior_weights * family.unit_deviance(y, fit.predictor), 0)
    without = np.maximum(squares.sum() - squares / left, 0) / (fit.df_residual - 1 or np.nan)
    fitted, se_fit = family.mean(fit.predictor), np.full(len(y), np.nan)
    if fitted.ndim == 1:
        errors = model.estimates.standard_errors(problem.x)[:, 0]
        se_fit = errors * np.abs(family.link.slope(fit.predictor))
    standard = np.sign(residual) * np.sqrt(
        squares / ((model.estimates.dispersion or np.nan) * left)
    )
    return {
        "observed": family.target(y),
        "fitted": fitted if fitted.ndim == 1 else fitted.argmax(axis=1),
        "se_fit": se_fit,
        "residual": residual,
        "std_residual": standard,
        "leverage": leverage,
        "sigma_without": np.sqrt(without),
        "cooks": cooks,
    }


def as_columns(model: Model, rows: dict[str, Floats]) -> dict[str, Column]:
    """Those figures, with levels by name."""
    columns = {name: Column(np.asarray(values, float)) for name, values in rows.items()}
    for name in ("observed", "fitted") if model.fit.predictor.ndim > 1 else ():
        columns[name] = Column(rows[name].astype(np.int32), model.family.labels)
    return columns


def scaled_schoenfeld(model: Model) -> tuple[list[str], Floats, Floats]:
    """A Cox model's columns, its events' times, and (events, columns) each slope at that time."""
    fit, kept = model.fit, np.flatnonzero(model.estimates.estimated)[1:]
    assert fit.unscaled_factor is not None
    likelihood: Any = model.frame.problem().likelihood(scaled=False)
    residuals = likelihood.schoenfeld_residuals(fit.estimates.parameters)[:, kept]
    factor = fit.unscaled_factor[kept]
    slopes = fit.estimates.parameters[kept] + len(residuals) * residuals @ factor @ factor.T
    return [model.frame.design.names[column] for column in kept], likelihood.sets.times, slopes


def assumption_tests(model: Model) -> pd.DataFrame:
    problem = model.frame.problem()
    outcomes = {name: TESTS[name](problem, model.fit) for name in model.family.tests}
    rows = [(name, *map(float, outcome)) for name, outcome in outcomes.items() if outcome]
    table = pd.DataFrame(rows, columns=["test", "statistic", "p_value"])
    return table.astype({"statistic": float, "p_value": float})


def variance_inflation(model: Model) -> pd.DataFrame:
    """Fox and Monette's generalised VIF, from the correlations of the estimates."""
    if model.is_centred and not model.formula.intercept:  # `0 + g` is the same model as `1 + g`
        frame = replace(
            model.frame, formula=replace(model.formula, intercept=True), covariance=Covariance()
        )
        model = building.fitted(model.name, model.recipe, frame)
    found, design = model.fit, model.frame.design
    assert found.unscaled_factor is not None
    columns = np.flatnonzero(found.estimates.estimated)[model.formula.intercept :]
    equations = model.family.equations
    root = found.estimates.by_column(found.unscaled_factor)[columns]
    root, columns = (
        root.reshape(len(columns) * equations, root.shape[-1]),
        np.repeat(columns, equations),
    )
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
    columns = as_columns(model, rows)
    return pd.DataFrame(table | {name: to_array(columns[name].take(worst)) for name in shown}), len(
        flagged
    )
