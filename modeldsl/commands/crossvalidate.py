"""crossvalidate and stability."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.binding import judging_requests as requests
from modeldsl.commands import metric_views
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import folding_of
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.columns import Floats, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Block, Result, Table
from modeldsl.families.family import BINOMIAL
from modeldsl.linalg.arrays import (
    grouped,
)
from modeldsl.models import resampling, scoring
from modeldsl.models.metrics import Scored
from modeldsl.plots import of_judgements


@command(
    requests.Crossvalidate,
    Help(
        "crossvalidate",
        "Estimate how well a model would predict new rows.",
        "crossvalidate [MODEL] [folds N|COLUMN|loo] [seed N] [METRIC, ...]",
        "Each fold is predicted by a model made from the other folds, with the whole search "
        "repeated, so the figure is honest about selection. There are 10 folds by default.",
        "step backward tip ~ bill + party + meal + alcohol brief\ncrossvalidate folds 5",
    ),
)
def crossvalidate(request: requests.Crossvalidate, workspace: Workspace) -> Result:
    model, metrics, threshold = metric_views.model_and_metrics(request, workspace)
    notes, folding = workspace.notes, folding_of(request, model.data)
    found = resampling.crossvalidate(model, folding, notes)
    rows = np.flatnonzero(~np.isnan(found.honest))

    def scored(predictor: Floats, chosen: Positions = rows) -> Scored:
        return Scored(found.y[chosen], predictor[chosen], model.family, threshold)

    def one_row(each: Scored) -> pd.DataFrame:
        return pd.DataFrame([scoring.measured(each, metrics, notes)])

    def fold_row(positions: Positions) -> dict[str, Any]:
        fold = int(found.folds[positions[0]])
        row = {"fold": fold + 1, **scoring.measured(scored(found.honest, positions), metrics)}
        if model.report:
            row["formula"] = str(model.recipe.scope.formula.with_terms(found.choices[fold]))
        return row

    honest = scored(found.honest)
    tables, shown = {"metrics": one_row(honest)}, {}
    redone = "λ chosen" if model.recipe.is_penalized else "search repeated"
    shown[model.name if found.fixed is None else f"{redone} in each fold"] = tables["metrics"]
    if found.fixed is not None:
        held = "λ" if model.recipe.is_penalized else "formula"
        tables["fixed"] = shown[f"{held} held fixed"] = one_row(scored(found.fixed))
        notes.say(
            f"The first row is the honest one. The fixed {held} was chosen with the held-out rows "
            "in view."
        )
    if model.response.transform:
        original = one_row(scoring.on_original_scale(model, honest))
        tables["original"] = shown[f"as median {model.response.original_name}"] = original
    tables["folds"] = pd.DataFrame(fold_row(rows[own]) for own in grouped(found.folds[rows]))
    if found.by_size:
        sizes = [
            {"size": n, **scoring.measured(scored(each), metrics)}
            for n, each in found.by_size.items()
        ]
        tables["sizes"] = pd.DataFrame(sizes)
    if model.family is BINOMIAL:
        tables["confusion"] = metric_views.confusion_table(model, honest)
    if model.is_searched:
        notes.say(_agreement(tables["folds"].formula))
    scoring.note_scales(model, notes)
    title = f"{model.name}, cross-validated in {found.folds.max() + 1:,} folds"

    def view() -> Iterator[Block]:
        yield metric_views.metrics_view(shown, title)
        if "sizes" in tables:
            yield metric_views.sizes_view(tables["sizes"], metrics[0])
        if model.family is BINOMIAL:
            yield metric_views.confusion_view(model, honest)

    if "sizes" in tables:
        return Result(
            tables, view, lambda: of_judgements.size_plot(tables["sizes"], metrics[0], title)
        )
    return Result(tables, view, lambda: of_judgements.accuracy_plot(model, honest, title))


def _agreement(formulas: pd.Series) -> str:
    distinct = formulas.nunique()
    chose = f"{distinct:,} different models" if distinct > 1 else "the same model"
    return f"The {len(formulas):,} folds chose {chose}."


@command(
    requests.Stability,
    Help(
        "stability",
        "See how often a search picks each term when the rows change.",
        "stability [MODEL] [resamples N] [seed N]",
        "It repeats the search on 1,000 random subsets, each with 63.2% of the rows. A term that "
        "is seldom picked owes its place to luck.",
        "step backward tip ~ bill + party + meal + alcohol brief\nstability resamples 200",
    ),
)
def stability(request: requests.Stability, workspace: Workspace) -> Result:
    model, count = workspace.model(request.model), request.resamples
    if not model.report:
        raise ScriptError(
            f"{model.name} was not chosen by a search, so there is none to repeat.",
            f"Use `stability` after `step`, `subsets` or `lasso`: `step backward {model.name}`.",
        )
    scope = model.recipe.scope.formula
    masks, counts = resampling.stability(model, count, request.seed)
    inclusion = pd.DataFrame({"term": list(map(str, scope.terms)), "share": counts @ masks / count})
    inclusion = inclusion.assign(chosen=model.report.model).sort_values(
        "share", ascending=False, kind="stable", ignore_index=True
    )
    models = pd.DataFrame(
        {"formula": [str(scope.with_terms(mask)) for mask in masks], "share": counts / count}
    )
    own = counts[(masks == model.report.model).all(axis=1)].sum() / count
    workspace.notes.say(
        f"{model.name}'s own terms were chosen in {phrasing.percent(own)} of the resamples, among "
        f"{phrasing.count(len(models), 'model')} in all."
    )
    if shaky := list(inclusion.term[inclusion.chosen & (inclusion.share < 0.5)]):
        workspace.notes.say(
            f"In {model.name}, but chosen less than half the time: {phrasing.listing(shaky)}."
        )

    def view() -> Iterator[Block]:
        table = inclusion.assign(chosen=np.where(inclusion.chosen, "yes", ""))
        yield Table(
            table,
            f"Inclusion in {phrasing.count(count, 'resample')}",
            {"chosen": f"In {model.name}"},
        )
        terms = model.right_sides(models.formula.head(5))
        yield Table(
            pd.DataFrame({"share": models.share.head(5), "terms": terms}), "Commonest models"
        )

    return Result(
        {"inclusion": inclusion, "models": models},
        view,
        lambda: of_judgements.inclusion_plot(inclusion, model.name),
    )
