"""What the user must be told about a fit, or about the rows that it cannot score."""

from __future__ import annotations

import itertools

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Mask
from modeldsl.core.results import Notes
from modeldsl.estimators.separation import Separation
from modeldsl.families.family import BINOMIAL, POISSON
from modeldsl.models.model import Model
from modeldsl.models.model_frame import ModelFrame

_MOST_DISPERSION = 1.5


def warn_unscored(frame: ModelFrame, scored: Mask, notes: Notes) -> None:
    """Name the rows that cross-validation cannot predict, and the levels that are the cause."""
    if scored.all():
        return
    levels = _levels_only_in(frame, ~scored)
    because = f"only its own fold has its level: {levels}" if levels else "no other row is like it"
    notes.warn(
        f"Cross-validation leaves out {phrasing.rows(frame.rows.rows[~scored])}. No such row can "
        f"be predicted when it is held out, as {because}."
    )


def remark_on(model: Model, notes: Notes) -> None:
    found, names, response = model.fit, np.array(model.frame.design.names, object), model.response
    if model.family is BINOMIAL:
        notes.say(
            f"This is logistic regression: it models the chance that {response.event}, "
            f"rather than {response.labels[0]}."
        )
    if found.root is not None and not found.estimated.all():
        notes.warn(
            f"No estimate for {phrasing.listing(names[~found.estimated])}: the columns before "
            f"{'it' if (~found.estimated).sum() == 1 else 'them'} already hold the same "
            "information."
        )
    if found.root is not None and found.df_residual == 0:
        notes.warn(
            f"The model has a coefficient for each of its {len(model.frame):,} rows, so it would "
            "fit anything and nothing can be tested. Use fewer terms, or `lasso`."
        )
    elif found.is_perfect:
        notes.warn(
            f"The fit is perfect: `{response.name}` is determined by {model.formula.right_side}. "
            "If it was calculated from them, leave them out. Tests and AIC have no meaning here."
        )
    if found.separation:
        notes.warn(_on_separation(model, found.separation))
    elif not found.converged:
        notes.warn(
            "The fit did not converge, so its estimates cannot be trusted. Look for extreme "
            "values, or try fewer terms."
        )
    if model.family is POISSON and (ratio := dispersion(model)) > _MOST_DISPERSION:
        notes.warn(
            f"Overdispersion: the counts vary {phrasing.number(ratio, 3)} times as much as a "
            "Poisson model allows, so its p-values are too small and AIC favours too many terms. "
            "`summary robust` gives standard errors that allow for it."
        )
    if model.family.is_linear and not model.is_centred:
        notes.say("With no intercept, R² is uncentred: do not compare it with an ordinary R².")


def dispersion(model: Model) -> float:
    residuals = model.pearson_residuals
    return float(residuals @ residuals) / model.fit.df_residual if model.fit.df_residual else np.nan


def _on_separation(model: Model, separation: Separation) -> str:
    design, rows = model.frame.design, separation.rows
    columns = separation.leaves_unknown(model.unit_changes) & model.fit.estimated
    terms = [t for t, block in zip(model.formula.terms, design.blocks) if columns[block].any()]
    levels = "" if rows.all() else _levels_only_in(model.frame, rows)
    return (
        f"Separation: in {'every row' if rows.all() else phrasing.count(rows.sum(), 'row')}"
        f"{levels and f', such as those with {levels}'}, "
        f"{'the outcome' if model.family is BINOMIAL else 'a count of zero'} follows without fail "
        f"from {phrasing.listing(terms) or 'the model'}. The estimates for "
        f"{phrasing.listing(itertools.compress(design.names, columns))} have no bound, so "
        "their sizes, errors and p-values mean nothing. Merge rare levels, or leave the term out."
    )


def _levels_only_in(frame: ModelFrame, rows: Mask) -> str:
    """The levels, or combinations of them, that no other row has."""
    design = frame.design
    named: dict[int, str] = {}
    values = design.values(frame.rows)
    for term, cells in design.cells(values).items():
        for row in np.flatnonzero(rows & ~np.isin(cells, cells[~rows]))[:1000].tolist():
            named.setdefault(row, design.describe_cell(term, values, row))
    return phrasing.listing(dict.fromkeys(named.values()), 5)
