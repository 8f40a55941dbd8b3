"""Puts models side by side, on the same rows and the same scale, or says why that cannot be."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.columns import Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.estimators.marks import Marks
from modeldsl.inference.near_ties import Difference, paired_difference
from modeldsl.models import scoring, summaries
from modeldsl.models.building import build, fitted
from modeldsl.models.crossvalidation import crossvalidate
from modeldsl.models.fitted_model import FittedModel
from modeldsl.models.metrics import Scored
from modeldsl.models.model import Model
from modeldsl.models.scoring import Scoring
from modeldsl.search.criteria import CRITERIA
from modeldsl.search.folds import Folding


def obstacle(
    one: FittedModel, other: FittedModel, across_scales: bool = True
) -> ScriptError | None:
    """Why two models cannot be compared, if they cannot."""
    if not isinstance(one, Model) or not isinstance(other, Model):
        return _obstacle_without_rows(one, other)
    pair, a, b = f"{one.name} and {other.name}", one.data, other.data
    same_rows = a.selection is b.selection or np.array_equal(a.rows, b.rows)
    _, here, there = np.intersect1d(one.frame.rows.rows, other.frame.rows.rows, True, True)
    if a.origin != b.origin or not same_rows or len(here) < 2:
        return ScriptError(
            f"{pair} were fitted on different data: {a.name} ({len(one.frame):,} rows) and "
            f"{b.name} ({len(other.frame):,} rows).",
            "Give both the same `where`, or judge each with `evaluate on` the same rows."
            if one.filters != other.filters
            else f"Fit both on the same data: `fit {one.name}` does that for the current data.",
        )
    responses = [
        m.response.original(m.frame.y) if across_scales else m.frame.y for m in (one, other)
    ]
    if responses[0].ndim != responses[1].ndim or not np.allclose(
        responses[0][here], responses[1][there], 1e-9, 1e-12 * np.abs(responses[0]).max()
    ):
        names = one.response.name, other.response.name
        what = (
            " and ".join(f"`{n}`" for n in names)
            if len(set(names)) > 1
            else f"`{names[0]}` was changed"
        )
        rescaled = not across_scales and not obstacle(one, other)
        hint = (
            "`compare` can put them on one scale."
            if rescaled
            else "Judge each alone with `evaluate`."
        )
        return ScriptError(f"{pair} have different responses: {what}.", hint)
    if not _share_a_scale(one, other, across_scales):
        return ScriptError(
            f"{pair} are of different families, {one.family.kind} and {other.family.kind}, whose "
            f"{'likelihoods are not on one scale' if across_scales else 'models are not nested'}.",
            "Judge each with `crossvalidate` or `evaluate`."
            if across_scales or obstacle(one, other)
            else "`compare` ranks them by AIC.",
        )
    if not np.array_equal(one.prior_weights[here], other.prior_weights[there]):
        return ScriptError(f"{pair} have different weights.", "Fit both with the same `weights`.")
    return None


def _obstacle_without_rows(one: FittedModel, other: FittedModel) -> ScriptError | None:
    """Models of different rows can still be compared on a test set."""
    pair, hint = f"{one.name} and {other.name}", "Judge each alone with `evaluate`."
    names = [model.response.original_name for model in (one, other)]
    if names[0] != names[1] and one.training.fingerprint != other.training.fingerprint:
        return ScriptError(f"{pair} have different responses: `{names[0]}` and `{names[1]}`.", hint)
    if not _share_a_scale(one, other, True):
        kinds = f"{one.family.kind} and {other.family.kind}"
        return ScriptError(f"{pair} are of different families, {kinds}.", hint)
    if one.predictor.weights_column != other.predictor.weights_column:
        return ScriptError(f"{pair} have different weights.", hint)
    return None


def _share_a_scale(one: FittedModel, other: FittedModel, across_families: bool) -> bool:
    if (one.family.name, one.family.link) == (other.family.name, other.family.link):
        return True
    # Weights mean different things to different families.
    is_alike = one.family.name == other.family.name or not one.predictor.weights
    is_alike = is_alike or bool(one.family.levels and other.family.levels)
    return across_families and is_alike and one.family.measure == other.family.measure


def on_shared_rows(models: Sequence[Model], notes: Notes, across_scales: bool) -> list[Model]:
    for other in models[1:]:
        if problem := obstacle(models[0], other, across_scales):
            raise problem
    shared = models[0].frame.rows.rows
    for other in models[1:]:
        shared = np.intersect1d(shared, other.frame.rows.rows, assume_unique=True)
    if all(len(model.frame) == len(shared) for model in models):
        return list(models)
    if len(shared) < 2:
        raise ScriptError("These models have no rows in common.", "`fill` the gaps, and fit again.")
    refitted = [model.name for model in models if len(model.frame) > len(shared)]
    cause = "gaps or `where`" if any(model.recipe.trims for model in models) else "gaps"
    notes.warn(
        f"The models lost different rows to {cause}. To be fair, {phrasing.listing(refitted)} "
        f"{'is' if len(refitted) == 1 else 'are'} refitted here on the {len(shared):,} rows that "
        "all share."
    )
    return [_refitted(model, shared) if model.name in refitted else model for model in models]


def _refitted(model: Model, rows: np.ndarray) -> Model:
    used = np.isin(model.data.rows, rows)
    recipe = replace(model.recipe, scope=replace(model.recipe.scope, used=used))
    if not model.is_one_fit:
        return build(model.name, recipe, Notes())
    refit = fitted(model.name, recipe, replace(model.frame, used=used))
    return replace(refit, report=model.report)


@dataclass
class Comparison:
    models: list[FittedModel]  # on the rows that they share
    criterion: str  # behind `delta` and `weight`
    table: pd.DataFrame
    metrics: Sequence[str] = ()  # asked for, of the held-out rows
    has_one_training: bool = True  # or else only held-out figures compare
    # For "test" and "cv": each model's held-out loss against that of the best.
    differences: dict[str, list[Difference]] = field(default_factory=dict)

    @property
    def is_mixed(self) -> bool:
        """Whether the responses are on different scales."""
        return len({m.response.call and m.response.call.function for m in self.models}) > 1

    @classmethod
    def of(
        cls,
        models: Sequence[FittedModel],
        notes: Notes,
        criterion: str | None = None,
        metrics: Sequence[str] = (),
    ) -> Comparison:
        if len(with_rows := [m for m in models if isinstance(m, Model)]) == len(models):
            models = on_shared_rows(with_rows, notes, across_scales=True)
        elif problem := next(filter(None, (obstacle(models[0], m) for m in models[1:])), None):
            raise problem
        criterion, models = criterion or models[0].family.criteria[0], _with_one_dispersion(models)
        found = cls(models, criterion, pd.DataFrame(), metrics)
        table = found.table = pd.DataFrame(
            [_row(model, criterion, found.is_mixed) for model in models]
        )
        if len(with_rows) < len(models) and len({m.training.fingerprint for m in models}) > 1:
            found.has_one_training = False
            table[list(table.loc[:, "r2":])] = np.nan
        if found.is_mixed:
            notes.say(
                "The responses are on different scales. AIC, BIC and the errors are converted to "
                f"that of {models[0].response.original_name}; R² cannot be, and is left out."
            )
        if found.is_mixed or len({(m.is_centred, m.formula.offsets) for m in models}) > 1:
            if not found.is_mixed and table.r2.notna().any():
                notes.say(
                    "R² is left out: an uncentred one, or one after an offset, does not compare."
                )
            table[["r2", "adjr2"]] = np.nan
        rule = CRITERIA[criterion]
        if found.is_mixed and not rule.is_information:
            message = f"{rule.label} does not compare responses on different scales."
            raise ScriptError(message, "Write `by aic`.")
        costs = -table[criterion] if rule.highest_wins else table[criterion]
        table["delta"] = costs - (costs.min() if costs.count() > 1 or len(table) == 1 else np.nan)
        evidence = np.exp(-table.delta / 2)
        table["weight"] = evidence / evidence.sum() if rule.is_information else np.nan
        return found

    def add_test(self, tests: Sequence[Dataset], how: Scoring, notes: Notes) -> None:
        """`tests` has the test data for each model."""
        each = []
        for model, test in zip(self.models, tests):
            each.append(scoring.against(model.predictor, test, how, notes))
            scoring.warn_if_seen(model, test, each[-1][1], notes)
        common = _common([rows for _, rows in each])
        scored = [scored.take(common[rows]) for scored, rows in each]
        first, *others = (m.response.original(s.y) for m, s in zip(self.models, scored))
        if not all(np.allclose(y, first, 1e-9, 1e-12 * np.abs(first).max()) for y in others):
            raise ScriptError(
                f"The models' steps give `{self.models[0].response.name}` different values.",
                "Judge each alone with `evaluate`.",
            )
        if not common.all():
            notes.say(
                f"Scored on {int(common.sum()):,} of the {len(common):,} rows of {tests[0].name}: "
                "those with a response that all the models can predict."
            )
        self._add("test", scored, self.metrics or self.models[0].family.compared_by)
        self._add_differences("test")

    def _add_differences(self, prefix: str) -> None:
        self.table[[f"{prefix}_diff", f"{prefix}_diff_se"]] = np.array(self.differences[prefix])

    def add_folds(
        self, models: Sequence[Model], folding: Folding, marks: Marks, how: Scoring, notes: Notes
    ) -> None:
        """`models` are as they were made, and `marks` are for the first one's data."""
        frames = [model.recipe.for_resampling(trims=True).scope for model in models]
        rows = functools.reduce(np.intersect1d, (frame.rows.rows for frame in frames))
        marks, each = marks.take(np.isin(models[0].data.rows, rows)), []
        for model in models:
            among = np.isin(model.data.rows, rows)
            each.append(crossvalidate(model, folding, marks.spread(among), notes, among))
        metrics = [name for name in models[0].family.compared_by if name not in ("r2", "auc")]
        repeats = [replace(self, differences={}) for _ in each[0]]
        marks = marks.spread(np.isin(models[0].data.rows, rows)).take(each[0][0].frame.used)
        for repeat, passes in zip(repeats, zip(*each)):
            common = _common([found.has() for found in passes])
            scored = [found.scored(how, rows=common) for found in passes]
            repeat._add("cv", scored, self.metrics or metrics, marks.take(common).groups)
        # Each figure is the mean over the repeats, which are no new rows and so shrink no error.
        added = repeats[0].table.drop(columns=self.table.columns).select_dtypes(float)
        means = {name: np.mean([r.table[name] for r in repeats], axis=0) for name in added}
        self.table = repeats[0].table.assign(**means)
        gaps = np.mean([repeat.differences["cv"] for repeat in repeats], axis=0)
        gaps[:, 0] -= gaps[:, 0].min()
        self.differences["cv"] = [Difference(*gap) for gap in gaps.tolist()]
        self._add_differences("cv")
        if marks.groups is not None:  # this error stands last, and decides a near tie
            self.table["cv_diff_group_se"] = errors = self.table.pop("cv_diff_group_se")
            self.differences["cv"] = list(map(Difference, self.table.cv_diff, errors))

    def _add(
        self,
        prefix: str,
        each: Sequence[Scored],
        metrics: Sequence[str],
        groups: Positions | None = None,
    ) -> None:
        if self.is_mixed:
            each = [scoring.on_original_scale(m.response, s) for m, s in zip(self.models, each)]
        measures = pd.DataFrame([scoring.measured(scored, metrics) for scored in each])
        self.table = self.table.join(measures.add_prefix(f"{prefix}_"))
        # Deviances compare only within a family, but squared errors always do.
        is_one_family = len({s.family.name for s in each}) == 1 or each[0].family.labels
        losses = [s.losses() if is_one_family else s.errors**2 for s in each]
        best = min(losses, key=each[0].mean)
        self.differences[prefix] = [paired_difference(own, best, each[0].weights) for own in losses]
        if groups is not None:
            self.table[f"{prefix}_diff_group_se"] = [
                paired_difference(own, best, each[0].weights, groups).std_error for own in losses
            ]


def _with_one_dispersion(models: Sequence[FittedModel]) -> list[FittedModel]:
    """QAIC compares models only at one dispersion: that of the largest."""
    largest = max(models, key=lambda model: model.estimates.rank)
    dispersion = largest.estimates.dispersion
    return [m.with_context(replace(m.context, scope_dispersion=dispersion)) for m in models]


def _common(masks: Sequence[Mask]) -> Mask:
    if not (common := np.logical_and.reduce(masks)).any():
        raise ScriptError("No row is predicted by all the models.", "Compare fewer of them.")
    return common


def _row(model: FittedModel, criterion: str, is_mixed: bool) -> dict[str, Any]:
    full = summaries.model_row(model) | {"aicc": summaries.score(model, "aicc")}
    kept = ("name", "formula", "n", "n_coefficients", "r2", "adjr2", "rmse", "aic", "aicc", "bic")
    row = {name: full[name] for name in kept}
    row |= {
        name: summaries.score(model, name)
        for name in ("qaic", "qaicc", criterion)
        if name in model.family.criteria
    }
    if is_mixed and model.response.transform:
        jacobian = model.training.log_jacobian
        if not np.isfinite(jacobian):
            raise ScriptError(
                f"`{model.response.name}` cannot be put on one likelihood scale with the others, "
                f"because {model.response.original_name} is sometimes 0.",
                "Judge each model with `evaluate`, which also scores on the original scale.",
            )
        row |= {name: row[name] - 2 * jacobian for name in ("aic", "aicc", "bic")}
        row["rmse"] = model.training.original_rmse
    if is_mixed and criterion == "extractaic":  # it lacks only a constant of the AIC
        row[criterion] -= 2 * model.training.log_jacobian
    return row
