"""Which of the compared models wins, and whether the data can tell."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.inference.near_ties import NEAR_TIE
from modeldsl.models.comparison import Comparison
from modeldsl.models.metrics import METRICS
from modeldsl.models.model import Model
from modeldsl.search.criteria import CRITERIA

_HELD_OUT = {"test": "Test", "cv": "CV"}


def measures(table: pd.DataFrame) -> dict[str, tuple[str, bool]]:
    """The columns that rank the models: each one's label, and whether its highest wins."""
    found = {
        name: (CRITERIA[name].label, CRITERIA[name].highest_wins)
        for name in table
        if name in CRITERIA
    }
    for prefix, where in _HELD_OUT.items():
        where = (
            f"Weighted {where}".replace("Test", "test") if f"{prefix}_weighted" in table else where
        )
        for name, metric in METRICS.items():
            label = metric.label.lower() if metric.label[1:].islower() else metric.label
            found[f"{prefix}_{name}"] = f"{where} {label}", metric.highest_wins
    return {name: found[name] for name in table if name in found and table[name].notna().any()}


def verdicts(comparison: Comparison) -> Iterator[str]:
    table, models = comparison.table, comparison.models
    if "cv" in comparison.differences and (
        searched := [m.name for m in models if m.recipe.searches]
    ):
        fixed = [model.name for model in models if not model.recipe.searches]
        yield (
            f"In each fold, the search behind {phrasing.listing(searched)} was repeated"
            + (f"; {phrasing.listing(fixed)} had the same formula throughout." if fixed else ".")
        )
    if len(table) < 2:
        yield "There is only this model to compare. Fit another to the same data."
        return
    kinds = pd.Series(pd.factorize(pd.Series(list(map(_identity, models))))[0])
    for _, names in table.name.groupby(kinds):
        if len(names) > 1:
            yield f"{phrasing.listing(names)} are the same model, so none of them beats another."
    if kinds.nunique() > 1:
        yield from _winners(table, kinds, measures(table))
        yield from _near_ties(comparison, kinds)
    if table[comparison.criterion].isna().any() and not comparison.differences:
        yield "Shrunken and perfect fits have no AIC. Add `folds 10` to compare predictions."


def _identity(model: Model) -> object:
    """Equal for models that fit alike, however their terms were arrived at."""
    formula, family = model.formula, model.family
    terms = frozenset(term.key for term in formula.terms), frozenset(formula.offsets)
    fitted = f"{model.fit.deviance:.9g}", model.name * model.is_shrunk
    return formula.response, formula.intercept, terms, family.name, family.link, fitted


def _winners(
    table: pd.DataFrame, kinds: pd.Series, measures: Mapping[str, tuple[str, bool]]
) -> Iterator[str]:
    wins: dict[str, list[str]] = {}
    for name, (label, highest_wins) in measures.items():
        # A formula is only as good as it is with its search repeated.
        costs = (-table[name] if highest_wins else table[name]).groupby(kinds).transform("max")
        if kinds[costs.notna()].nunique() > 1:
            is_best = np.isclose(costs, costs.min(), rtol=1e-10, atol=0)
            verb = (
                "wins" if is_best.sum() == 1 else "win" if kinds[is_best].nunique() == 1 else "tie"
            )
            wins.setdefault(f"{phrasing.listing(table.name[is_best])} {verb}", []).append(label)
    if wins:
        yield "; ".join(f"{who} by {phrasing.listing(how)}" for who, how in wins.items()) + "."


def _near_ties(comparison: Comparison, kinds: pd.Series) -> Iterator[str]:
    table, label = comparison.table, CRITERIA[comparison.criterion].label
    if (close := table[table.delta < NEAR_TIE]).delta.round(8).any():  # exact ties are named above
        names = phrasing.listing(close.name)
        yield f"{names} are within {NEAR_TIE:g} of the best {label}: a near tie."
    for prefix, differences in comparison.differences.items():
        is_close = np.array([each.is_near_tie for each in differences])
        if kinds[is_close].nunique() > 1:
            yield (
                f"{phrasing.listing(table.name[is_close])} are within one standard error of the "
                f"lowest {'cross-validated' if prefix == 'cv' else prefix} error: a near tie."
            )
