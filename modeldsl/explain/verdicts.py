"""Which of the compared models wins, and whether the data can tell."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.inference.near_ties import NEAR_TIE
from modeldsl.models.comparison import Comparison
from modeldsl.models.fitted_model import FittedModel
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


def winner(comparison: Comparison, metric: str | None, is_by_criterion: bool) -> int | None:
    """The row that wins: by what was asked, or else by held-out error, or else by the criterion."""
    table, costs = comparison.table, comparison.table.delta
    if comparison.differences and not is_by_criterion:
        prefix = list(comparison.differences)[-1]
        costs = _costs(table, f"{prefix}_{metric or 'diff'}")
    kinds = _kinds(comparison)
    is_best = np.isclose(costs, costs.min(), rtol=1e-10, atol=1e-12 * costs.abs().max())
    is_alone = is_best.sum() == 1 and (kinds == kinds[is_best.argmax()]).sum() == 1
    return int(is_best.argmax()) if is_alone and costs.count() > 1 else None


def _costs(table: pd.DataFrame, name: str) -> pd.Series:
    """A column on a scale where the lowest wins."""
    if metric := METRICS.get(name.partition("_")[2]):
        return metric.costs(table[name])
    return -table[name] if name in CRITERIA and CRITERIA[name].highest_wins else table[name]


def _kinds(comparison: Comparison) -> pd.Series:
    """A number for each model, which equal models share."""
    is_resampled = "cv" in comparison.differences  # then each is trimmed by its own `where`
    kinds = [
        (_identity(m), m.recipe.trims if is_resampled and isinstance(m, Model) else ())
        for m in comparison.models
    ]
    return pd.Series(pd.factorize(pd.Series(kinds))[0])


def verdicts(comparison: Comparison, shown: Collection[str]) -> Iterator[str]:
    """It cites only the columns that are `shown`."""
    table, models = comparison.table, comparison.models
    searched = [m.name for m in models if isinstance(m, Model) and m.recipe.searches]
    if not comparison.has_one_training:
        yield "The models were fitted to different rows, so only their test errors compare."
    if "cv" in comparison.differences and searched:
        fixed = [model.name for model in models if model.name not in searched]
        yield (
            f"In each fold, the search behind {phrasing.listing(searched)} was repeated"
            + (f"; {phrasing.listing(fixed)} had the same formula throughout." if fixed else ".")
        )
    if len(table) < 2:
        yield "There is only this model to compare. Fit another to the same data."
        return
    kinds = _kinds(comparison)
    for _, names in table.name.groupby(kinds):
        if len(names) > 1:
            yield f"{phrasing.listing(names)} are the same model, so none of them beats another."
    if kinds.nunique() > 1:
        yield from _winners(table, kinds, measures(table[list(shown)]))
        yield from _near_ties(comparison, kinds)
    if table[comparison.criterion].isna().any() and not comparison.differences:
        yield "Shrunken, averaged and perfect fits have no AIC. Add `folds 10` to compare them."


def _identity(model: FittedModel) -> object:
    """Equal for models that fit alike, however their terms were arrived at."""
    formula, family = model.formula, model.family
    terms = frozenset(term.key for term in formula.terms), frozenset(formula.offsets)
    fitted = f"{model.training.deviance:.9g}", model.name * (not model.is_one_fit)
    return formula.response, formula.intercept, terms, family.name, family.link, fitted


def _winners(
    table: pd.DataFrame, kinds: pd.Series, measures: Mapping[str, tuple[str, bool]]
) -> Iterator[str]:
    wins: dict[str, list[str]] = {}
    for name, (label, _) in measures.items():
        # A formula is only as good as it is with its search repeated.
        costs = _costs(table, name).groupby(kinds).transform("max")
        if kinds[costs.notna()].nunique() > 1:
            is_best = np.isclose(costs, costs.min(), rtol=1e-10, atol=0)
            verb = (
                "wins" if is_best.sum() == 1 else "win" if kinds[is_best].nunique() == 1 else "tie"
            )
            wins.setdefault(f"{phrasing.listing(table.name[is_best])} {verb}", []).append(label)
    if wins:
        yield "; ".join(f"{who} by {phrasing.listing(how)}" for who, how in wins.items()) + "."


def _near_ties(comparison: Comparison, kinds: pd.Series) -> Iterator[str]:
    table, rule = comparison.table, CRITERIA[comparison.criterion]
    close = table[table.delta < NEAR_TIE]
    if rule.is_information and close.delta.round(8).any():  # exact ties are named above
        names = phrasing.listing(close.name)
        yield f"{names} are within {NEAR_TIE:g} of the best {rule.label}: a near tie."
    for prefix, differences in comparison.differences.items():
        is_close = np.array([each.is_near_tie for each in differences])
        if kinds[is_close].nunique() > 1:
            yield (
                f"{phrasing.listing(table.name[is_close])} are within one standard error of the "
                f"lowest {'cross-validated' if prefix == 'cv' else prefix} error: a near tie."
            )
