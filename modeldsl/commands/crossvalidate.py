"""crossvalidate and stability."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.binding import resampling_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import folds_for
from modeldsl.commands.scoring import scoring_of
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Block, Result, Table
from modeldsl.models import resampling, scoring
from modeldsl.models.metrics import Scored
from modeldsl.models.model import Model
from modeldsl.plots import of_judgements
from modeldsl.views import metric_views


@command(
    requests.Crossvalidate,
    Help(
        "crossvalidate",
        "Estimate how well a model would predict new rows.",
        "crossvalidate [MODEL] [folds N|COLUMN|loo] [seed N] [METRIC, ...]\n"
        "              [threshold SHARE] [weighted]",
        "Each fold is predicted by a model made from the other folds, with the whole search "
        "repeated, so the figure is honest about selection. There are 10 folds by default.",
        "step backward tip ~ bill + party + meal + alcohol brief\ncrossvalidate folds 5",
    ),
)
def crossvalidate(request: requests.Crossvalidate, workspace: Workspace) -> Result:
    model, notes = workspace.model(request.model), workspace.notes
    how, metrics = (
        scoring_of(request, model.predictor),
        scoring.metrics_for(model.family, request.metrics),
    )
    found = resampling.crossvalidate(model, *folds_for(request, model, workspace), notes)
    honest, response = found.scored(how), model.response

    def one_row(each: Scored) -> pd.DataFrame:
        return pd.DataFrame([scoring.measured(each, metrics, notes if each is honest else None)])

    def fold_row(each: Scored) -> dict[str, Any]:
        assert each.folds is not None
        row = {"fold": int(each.folds[0]) + 1, **scoring.measured(each, metrics)}
        return row | (
            {"formula": str(found.formulas[each.folds[0]])} if model.recipe.searches else {}
        )

    tables, shown = {"metrics": one_row(honest)}, {}
    has_fixed = "fixed" in found.predictors
    held = model.report.tuned if model.report else "formula"
    redone = f"{held} chosen" if model.is_shrunk else "search repeated"
    shown[f"{redone} in each fold" if has_fixed else model.name] = tables["metrics"]
    if has_fixed:
        fixed = found.scored(how, "fixed", found.has() & found.has("fixed"))
        tables["fixed"] = shown[f"{held} held fixed"] = one_row(fixed)
        notes.say(
            f"The first row is the honest one. The fixed {held} was chosen with the held-out rows "
            "in view."
        )
    if response.transform:
        original = one_row(scoring.on_original_scale(response, honest))
        tables["original"] = shown[f"as median {response.original_name}"] = original
    tables["folds"] = pd.DataFrame(map(fold_row, honest.by_fold()))
    if sizes := found.sizes:
        rows = [{"size": n, **scoring.measured(found.scored(how, n), metrics)} for n in sizes]
        tables["sizes"] = pd.DataFrame(rows)
    if model.family.labels:
        tables["confusion"] = metric_views.confusion_table(honest)
    if model.is_searched:
        notes.say(_agreement(tables["folds"].formula))
    scoring.note_scales(model.predictor, how, notes)
    title = f"{model.name}, cross-validated in {found.folds.max() + 1:,} folds"

    def view() -> Iterator[Block]:
        yield metric_views.metrics_view(shown, title, "original" in tables)
        if sizes:
            yield metric_views.sizes_view(tables["sizes"], metrics[0])
        if "confusion" in tables:
            yield metric_views.confusion_view(honest, response.name)

    if sizes:
        label = metric_views.metric_label(metrics[0], "weighted" in tables["sizes"])
        return Result(
            tables, view, lambda: of_judgements.size_plot(tables["sizes"], metrics[0], label, title)
        )
    return Result(tables, view, lambda: of_judgements.accuracy_plot(honest, response.name, title))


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
    model = workspace.model(request.model)
    if not model.recipe.searches:
        raise ScriptError(
            f"{model.name} was not chosen by a search, so there is none to repeat.",
            f"Use `stability` after `step`, `subsets` or `lasso`: `step backward {model.name}`.",
        )
    counts = resampling.stability(model, request.resamples, request.seed, workspace.notes)
    count, chosen = counts.total(), set(model.stands_for.term_names)
    inclusion = _inclusion(model, counts)
    inclusion = inclusion.assign(chosen=inclusion.term.isin(chosen))
    ranked = counts.most_common()
    models = pd.DataFrame(
        {
            "formula": [model.formula.written_with(terms) for terms, _ in ranked],
            "share": [n / count for _, n in ranked],
        }
    )
    own = sum(n for terms, n in ranked if set(terms) == chosen) / count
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


def _inclusion(model: Model, counts: Counter[tuple[str, ...]]) -> pd.DataFrame:
    """The share of the resamples that chose each term, the commonest first."""
    times = Counter(dict.fromkeys(model.recipe.scope.formula.term_names, 0))
    for terms, count in counts.items():
        times.update(dict.fromkeys(terms, count))
    shares = [(term, count / counts.total()) for term, count in times.most_common()]
    return pd.DataFrame(shares, columns=["term", "share"]).astype({"share": float})
