"""Analysis of variance or deviance: of one model's terms, or of nested models."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.inference.significance import deviance_test, nested_wald_test, stepwise_wald_test
from modeldsl.linalg.updatable_qr import shares_outside
from modeldsl.models.building import with_covariance
from modeldsl.models.comparison import on_shared_rows
from modeldsl.models.model import Model
from modeldsl.search.scorers import in_sample_scorer

Wald = tuple[float, int, float]


def _tests(
    largest: Model, change: Sequence[float], df: Sequence[float], walds: Sequence[Wald]
) -> dict[str, np.ndarray]:
    """By the changes in deviance, unless there are Wald tests to use."""
    fit, changes, dfs = largest.fit, np.array(change, float), np.array(df, float)
    pearson = np.nan if fit.is_perfect else fit.estimates.dispersion * fit.df_residual
    statistic, log_p = deviance_test(largest.family, changes, dfs, pearson, fit.df_residual)
    if walds:
        statistic, _, log_p = np.array(walds).T
    return {"df": dfs, "change": changes, "statistic": statistic, "p_value": np.exp(log_p)}


def of_terms(model: Model, kind: int) -> pd.DataFrame:
    """Type 1 tests each term after those before it; type 2 after all that do not contain it."""
    model.require_errors("`anova`")
    terms, covariance, count = (
        model.formula.terms,
        model.frame.covariance,
        model.family.coefficient_count,
    )
    problem = model.frame.problem()
    scorer = in_sample_scorer(problem, np.full(len(terms), kind == 2))
    change, df, walds = [], [], []
    for place, term in enumerate(terms):
        if kind == 2:
            wanted = np.array([other is term or not term.key <= other.key for other in terms])
            if (wanted != scorer.model).any():
                scorer.reset(wanted)
        here, there = scorer.current(), scorer.trials(np.array([place]))
        df.append(abs(count(there.rank[0]) - count(here.rank)))
        change.append(abs(there.deviance[0] - here.deviance) * bool(df[-1]))
        if not covariance.is_classical:
            own = problem.scope.mask([place])
            whole, larger, smaller = (
                problem.r_factor[:, problem.scope.columns(m)]
                for m in (problem.scope.everything(), scorer.model | own, scorer.model & ~own)
            )
            walds.append(stepwise_wald_test(model.estimates, whole, larger, smaller))
        if kind == 1:
            scorer.move(place)
    table = pd.DataFrame({"term": list(map(str, terms)), **_tests(model, change, df, walds)})
    table.loc[len(terms)] = ["Residuals", model.fit.df_residual, model.fit.deviance, np.nan, np.nan]
    return table.astype({"df": int})


def of_models(models: Sequence[Model], notes: Notes) -> pd.DataFrame:
    for model in models:
        model.require_errors("`anova`")
    models = sorted(on_shared_rows(models, notes, across_scales=False), key=lambda m: m.fit.rank)
    covariances = {m.frame.covariance for m in models if not m.frame.covariance.is_classical}
    if len(covariances) > 1:
        hint = "Fit them all with the same `robust` or `cluster`."
        raise ScriptError("These models have different kinds of standard error.", hint)
    walds: list[Wald] = [(np.nan, 0, np.nan)] if covariances else []
    for smaller, larger in itertools.pairwise(models):
        outer, inner, base = _nested_columns(smaller, larger)
        for covariance in covariances:
            is_own = larger.frame.covariance == covariance
            estimates = (larger if is_own else with_covariance(larger, covariance)).estimates
            walds.append(nested_wald_test(estimates, outer, inner, base))
    spare = np.array([model.fit.df_residual for model in models])
    deviance = np.array([model.fit.deviance for model in models])
    df = -np.diff(spare, prepend=np.nan)
    change = np.where(df == 0, 0, -np.diff(deviance, prepend=np.nan))
    names = [model.name for model in models]
    tests = _tests(models[-1], list(change), list(df), walds)
    formulas = [str(model.formula) for model in models]
    return pd.DataFrame(
        {"name": names, "df_residual": spare, "deviance": deviance, **tests, "formula": formulas}
    )


def _nested_columns(smaller: Model, larger: Model) -> tuple[Floats, Floats, Floats]:
    """The two designs, and the difference of their offsets.

    Nesting goes by what the columns span, so `x` is nested in `poly(x, 2)`, and in `factor(x)`.
    """
    outer, inner = larger.frame.problem(), smaller.frame.problem()
    offsets = [0 if p.offset is None else p.offset for p in (inner, outer)]
    base = np.broadcast_to(offsets[0] - offsets[1], len(inner))
    # Shifted columns are better conditioned, and if the smaller has an intercept it is tested too.
    if not (shares_outside(outer.x, np.column_stack([inner.x, base])) < 1e-7).all():
        raise ScriptError(
            f"{smaller.name} and {larger.name} are not nested: {larger.name} cannot reproduce "
            f"every fit of {smaller.name}.",
            f"`compare {smaller.name}, {larger.name}` ranks them by AIC and BIC instead.",
        )
    return outer.x, inner.x, base
