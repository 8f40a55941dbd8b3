"""What the user must be told about a fit, or about the rows that it cannot score."""

from __future__ import annotations

import numpy as np

from modeldsl import phrasing
from modeldsl.columns import Mask
from modeldsl.formula.design import INTERCEPT
from modeldsl.models.model import Model
from modeldsl.models.sample import Sample
from modeldsl.results import Notes
from modeldsl.stats.families import BINOMIAL, POISSON

_MOST_DISPERSION = 1.5


def warn_unscored(sample: Sample, scored: Mask, notes: Notes) -> None:
    """Name the rows that cross-validation cannot predict, and the levels that are the cause."""
    if scored.all():
        return
    design = sample.design
    causes: dict[int, str] = {}
    values = design.values(sample.rows)
    for term, cells in design.cells(values).items():
        for row in np.flatnonzero(~scored & ~np.isin(cells, cells[scored])).tolist():
            causes.setdefault(row, design.describe_cell(term, values, row))
    because = (
        f"only its own fold has its level: {phrasing.listing(dict.fromkeys(causes.values()), 5)}"
    )
    notes.warn(
        f"Cross-validation leaves out {phrasing.rows(sample.rows.rows[~scored])}. No such row can "
        f"be predicted when it is held out, as {because if causes else 'no other row is like it'}."
    )


def remark_on(model: Model, notes: Notes) -> None:
    found, names, response = model.fit, np.array(model.sample.design.names, object), model.response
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
            f"The model has a coefficient for each of its {len(model.sample):,} rows, so it would "
            "fit anything and nothing can be tested. Use fewer terms, or `lasso`."
        )
    elif found.is_perfect:
        notes.warn(
            f"The fit is perfect: `{response.name}` is determined by {model.formula.right_side}. "
            "If it was calculated from them, leave them out. Tests and AIC have no meaning here."
        )
    if found.diverging is not None:
        culprits = phrasing.listing(name for name in names[found.diverging] if name != INTERCEPT)
        outcome = "the outcome" if model.family is BINOMIAL else "a count of zero"
        notes.warn(
            f"Separation: for some rows, {outcome} follows without fail from "
            f"{culprits or 'the model'}. Those estimates grow without limit, so their sizes, "
            "errors and p-values mean nothing. Merge rare levels, or leave the term out."
        )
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
