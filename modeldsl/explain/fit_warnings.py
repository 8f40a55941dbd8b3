"""What the user must be told about a fit."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.results import Notes
from modeldsl.estimators.problem import unit_changes
from modeldsl.linalg.arrays import row_squares
from modeldsl.models.fitted_model import Caveat, FittedModel
from modeldsl.models.model import Model
from modeldsl.models.model_frame import ModelFrame
from modeldsl.models.stored_model import StoredModel
from modeldsl.models.unscored import levels_only_in

_MOST_DISPERSION = 1.5
FEW_CLUSTERS = 20
NO_ONE_FIT = (
    "With no penalty, other coefficients would fit just as well as these, since some columns hold "
    "the same information as others. Give a `lambda` above 0."
)


def remark_on(model: FittedModel, notes: Notes) -> None:
    """All that goes with showing its coefficients."""
    if isinstance(model, StoredModel):
        notes += [remark for remark in model.remarks if remark not in notes]
        return
    assert isinstance(model, Model)
    fit, response = model.fit, model.response
    if introduction := model.family.introduction(response.name):
        notes.say(introduction)
    if not model.is_shrunk:
        _warn_of_aliasing(model, notes)
    if not model.is_shrunk and fit.df_residual <= 0:
        notes.warn(
            f"The model has a coefficient for each of its {len(model.frame):,} rows, so it would "
            "fit anything and nothing can be tested. Use fewer terms, or `lasso`."
        )
    elif fit.is_perfect:
        notes.warn(
            f"The fit is perfect: `{response.name}` is determined by {model.formula.right_side}. "
            "If it was calculated from them, leave them out. Tests and AIC have no meaning here."
        )
    if not model.frame.covariance.is_classical:
        notes.say(f"The coefficients' errors, tests and intervals are {errors_of(model)}.")
    if model.frame.covariance.robust or model.recipe.selection.folding:
        warn_of_cells(model.frame, notes)
    for caveat in caveats(model, model.recipe.selection.by not in (None, "p", "cv")):
        notes.warn(caveat.text)
    if not model.is_centred and model.family.response_has_free_scale:
        notes.say("With no intercept, R² is uncentred: do not compare it with an ordinary R².")


def _warn_of_aliasing(model: Model, notes: Notes) -> None:
    if names := list(itertools.compress(model.design.names, ~model.estimates.estimated)):
        notes.warn(
            f"No estimate for {phrasing.listing(names)}: the columns before "
            f"{'it' if len(names) == 1 else 'them'} already hold the same information."
        )


def warn_of_kept_terms(alone: Model, notes: Notes) -> None:
    """No penalty holds these terms, so a shrunken fit has the faults of their own fit."""
    _warn_of_aliasing(alone, notes)
    if alone.estimates.separation:
        notes.warn(_on_separation(alone))


def warn_of_no_penalty(plain: Model, notes: Notes) -> None:
    """For `lambda 0`, from the ordinary fit of the same terms."""
    if plain.estimates.separation:
        notes.warn(_on_separation(plain))
    elif not plain.estimates.estimated.all():
        notes.warn(NO_ONE_FIT)


def warn_of_cells(frame: ModelFrame, notes: Notes) -> None:
    """For folds, resamples and robust errors, which all take a row as one case."""
    if frame.family.rows_are_cells(frame.y, frame.weights):
        notes.warn(
            "Each row seems to count many cases with one outcome, but is held out, or allowed to "
            "err, as a whole. That makes the model look far worse than it is. Give each case its "
            "own row, or go by AIC and the classical errors."
        )


def errors_of(model: Model) -> str:
    if cluster := model.frame.covariance.cluster:
        return f"clustered by {cluster} ({phrasing.count(_clusters(model), 'cluster')})"
    return f"robust ({'HC3' if model.family.has_leverage else 'HC0, the plain sandwich'})"


def repeat_caveats(
    models: Iterable[FittedModel], notes: Notes, by_likelihood: bool = False
) -> None:
    """Robust errors allow for overdispersion, but figures that go `by_likelihood` do not."""
    for model in models:
        for caveat in caveats(model, by_likelihood):
            notes.warn(f"In {model.name}: {caveat.text}")


def caveats(model: FittedModel, by_likelihood: bool = False) -> list[Caveat]:
    if isinstance(model, StoredModel):
        return list(model.likelihood_caveats if by_likelihood else model.caveats)
    assert isinstance(model, Model)
    found, covariance = [], model.frame.covariance
    if model.estimates.separation:
        found.append(Caveat("separation", _on_separation(model)))
    elif not model.fit.converged:
        found.append(Caveat("convergence", _on_convergence(model)))
    instead = model.family.overdispersed(model.frame.y)
    is_exposed = instead and not model.is_shrunk and (covariance.is_classical or by_likelihood)
    if is_exposed and (ratio := _dispersion(model)) > _MOST_DISPERSION:
        harms = (
            "its p-values are too small, its intervals too narrow, and " * covariance.is_classical
        )
        text = (
            f"Overdispersion: the counts vary {phrasing.number(ratio, 3)} times as much as a "
            f"{model.family.kind} model allows, so {harms}AIC favours too many terms. "
            f"{instead} allows for that."
        )
        found.append(Caveat("overdispersion", text))
    y, weights = model.frame.y, model.frame.weights
    if (
        by_likelihood
        and weights is not None
        and (text := model.family.doubt_about_weights(y, weights))
    ):
        found.append(Caveat("weights", text))
    if covariance.cluster and (count := _clusters(model)) < FEW_CLUSTERS:
        text = f"With only {count} clusters, clustered errors tend to be too small."
        found.append(Caveat("clusters", text))
    return found


def _clusters(model: Model) -> int:
    return len(np.unique(model.frame.codes(model.frame.covariance.cluster or "", "cluster")))


def _dispersion(model: Model) -> float:
    family, frame, fit = model.family, model.frame, model.fit
    residuals = family.pearson_residuals(frame.y, fit.predictor, frame.weights)
    return float(row_squares(residuals)) / fit.df_residual if fit.df_residual else np.nan


def _on_convergence(model: Model) -> str:
    family = model.family
    advice = "Look for extreme values, or try fewer terms."
    if family.link is not family.links[0]:
        advice = (
            f"The {family.link.name} link may be pressing a mean against the edge of its range: "
            "leave out `link`."
        )
    return f"The fit did not converge, so its estimates cannot be trusted. {advice}"


def _on_separation(model: Model) -> str:
    design, rows, estimates = model.frame.design, model.fit.separated_rows, model.estimates
    assert estimates.separation and rows is not None
    changes = unit_changes(model.column_sds, estimates.shift, model.formula.intercept)
    columns = estimates.separation.leaves_unknown(changes) & estimates.estimated
    columns[: not model.family.reports_intercept] = False
    terms = [t for t, block in zip(model.formula.terms, design.blocks) if columns[block].any()]
    levels = "" if rows.all() else levels_only_in(model.frame, rows)
    return (
        f"Separation: in {'every row' if rows.all() else phrasing.count(rows.sum(), 'row')}"
        f"{levels and f', such as those with {levels}'}, {model.family.certainty} follows without "
        f"fail from {phrasing.listing(terms) or 'the model'}. The estimates for "
        f"{phrasing.listing(itertools.compress(design.names, columns))} have no bound, so "
        "their sizes, errors and p-values mean nothing. Merge rare levels, or leave the term out."
    )
