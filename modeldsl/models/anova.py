"""Analysis of variance or deviance: of one model's terms, or of nested models."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.inference.significance import nested_test
from modeldsl.linalg.updatable_qr import shares_outside
from modeldsl.models.comparison import on_shared_rows
from modeldsl.models.model import Model
from modeldsl.models.summaries import require_inference
from modeldsl.search.scorers import in_sample_scorer


def _tests(largest: Model, change: Sequence[float], df: Sequence[float]) -> dict[str, np.ndarray]:
    fit = largest.fit
    deviance = np.nan if fit.is_perfect else fit.deviance
    changes, dfs = np.array(change, float), np.array(df, float)
    statistic, log_p = nested_test(
        largest.family.is_linear, changes, dfs, deviance, fit.df_residual
    )
    return {"df": dfs, "change": changes, "statistic": statistic, "p_value": np.exp(log_p)}


def of_terms(model: Model, kind: int) -> pd.DataFrame:
    """Type 1 tests each term after those before it; type 2 after all that do not contain it."""
    require_inference(model, "`anova`")
    terms = model.formula.terms
    problem = model.frame.problem()
    scorer = in_sample_scorer(problem, np.full(len(terms), kind == 2))
    change, df = [], []
    for place, term in enumerate(terms):
        if kind == 2:
            wanted = np.array([other is term or not term.key <= other.key for other in terms])
            if (wanted != scorer.model).any():
                scorer.reset(wanted)
        here, there = scorer.current(), scorer.trials(np.array([place]))
        df.append(abs(there.rank[0] - here.rank))
        change.append(abs(there.deviance[0] - here.deviance) * bool(df[-1]))
        if kind == 1:
            scorer.move(place)
    table = pd.DataFrame({"term": list(map(str, terms)), **_tests(model, change, df)})
    table.loc[len(terms)] = ["Residuals", model.fit.df_residual, model.fit.deviance, np.nan, np.nan]
    return table.astype({"df": int})


def of_models(models: Sequence[Model], notes: Notes) -> pd.DataFrame:
    for model in models:
        require_inference(model, "`anova`")
    models = sorted(on_shared_rows(models, notes, across_scales=False), key=lambda m: m.fit.rank)
    for smaller, larger in itertools.pairwise(models):
        if not _is_nested(smaller, larger):
            raise ScriptError(
                f"{smaller.name} and {larger.name} are not nested: {larger.name} cannot reproduce "
                f"every fit of {smaller.name}.",
                f"`compare {smaller.name}, {larger.name}` ranks them by AIC and BIC instead.",
            )
    spare = np.array([model.fit.df_residual for model in models])
    deviance = np.array([model.fit.deviance for model in models])
    df = -np.diff(spare, prepend=np.nan)
    change = np.where(df == 0, 0, -np.diff(deviance, prepend=np.nan))
    names = [model.name for model in models]
    tests = _tests(models[-1], list(change), list(df))
    formulas = [str(model.formula) for model in models]
    return pd.DataFrame(
        {"name": names, "df_residual": spare, "deviance": deviance, **tests, "formula": formulas}
    )


def _is_nested(smaller: Model, larger: Model) -> bool:
    """By what the columns span, so `x` is nested in `poly(x, 2)`, and in `factor(x)`."""
    outer, inner = larger.frame.problem(), smaller.frame.problem()
    offsets = [0 if p.offset is None else p.offset for p in (inner, outer)]
    # Shifted columns are better conditioned, and if the smaller has an intercept it is tested too.
    tested = np.column_stack([inner.x, np.broadcast_to(offsets[0] - offsets[1], len(inner))])
    return bool((shares_outside(outer.x, tested) < 1e-7).all())
