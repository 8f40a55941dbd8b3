"""crossvalidate and stability."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.binding import resampling_requests as requests
from modeldsl.commands.predict import prediction_columns
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import FOLDS_USAGE, folds_for
from modeldsl.commands.scoring import scoring_of
from modeldsl.commands.summary import keep_rows
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Block, Notes, Result, Table
from modeldsl.explain.fit_warnings import warn_of_cells
from modeldsl.explain.replicates import warn_of_related_rows
from modeldsl.models import crossvalidation, resampling, scoring
from modeldsl.models.averaging import AverageReport
from modeldsl.models.crossvalidation import HeldOutPredictions
from modeldsl.models.metrics import METRICS, Scored
from modeldsl.models.model import Model
from modeldsl.plots import of_judgements
from modeldsl.views import metric_views


@command(
    requests.Crossvalidate,
    Help(
        "crossvalidate",
        "Estimate how well a model would predict new rows.",
        f"crossvalidate [MODEL] [METRIC, ...]\n      {FOLDS_USAGE}\n"
        "      [threshold SHARE] [weighted] [as NAME]",
        "Each fold is predicted by a model made from the other folds, with the whole search "
        "repeated, so the figure is honest about selection. There are 10 folds by default. `group` "
        "keeps together the rows that share a value, and `after` predicts each fold from earlier "
        "rows only. `as` keeps the held-out predictions as a data set.",
        "step backward tip ~ bill + party + meal + alcohol brief\ncrossvalidate folds 5",
    ),
)
def crossvalidate(request: requests.Crossvalidate, workspace: Workspace) -> Result:
    model, notes = workspace.model(request.model), workspace.notes
    how, metrics = (
        scoring_of(request, model.predictor),
        scoring.metrics_for(model.family, request.metrics),
    )
    passes = crossvalidation.crossvalidate(model, *folds_for(request, model, workspace), notes)
    warn_of_cells(model.frame, notes)
    honest, response = [found.scored(how) for found in passes], model.response

    def one_row(each: Sequence[Scored]) -> pd.DataFrame:
        return _mean_row(each, metrics, notes if each is honest else None)

    tables, shown = {"metrics": one_row(honest)}, {}
    has_fixed = "fixed" in passes[0].predictors
    held = model.report.tuned if model.report else "formula"
    redone = f"{held} chosen" if model.is_shrunk else "search repeated"
    shown[f"{redone} in each fold" if has_fixed else model.name] = tables["metrics"]
    if has_fixed:
        fixed = [found.scored(how, "fixed", found.has() & found.has("fixed")) for found in passes]
        tables["fixed"] = shown[f"{held} held fixed"] = one_row(fixed)
        notes.say(
            f"The first row is the honest one. The fixed {held} was chosen with the held-out rows "
            "in view."
        )
    if response.transform:
        original = one_row([scoring.on_original_scale(response, each) for each in honest])
        tables["original"] = shown[f"as median {response.original_name}"] = original
    tables["folds"] = pd.DataFrame(_fold_rows(model, passes, honest, metrics))
    if sizes := [n for n in passes[0].sizes if all(n in found.sizes for found in passes)]:
        rows = [one_row([found.scored(how, n) for found in passes]) for n in sizes]
        tables["sizes"] = pd.concat(rows, ignore_index=True)
        tables["sizes"].insert(0, "size", sizes)
    title = f"{model.name}, cross-validated in {phrasing.count(passes[0].folds.max() + 1, 'fold')}"
    if len(passes) > 1:
        title += f", {len(passes):,} times over"
        each = [scoring.measured(scored, metrics) for scored in honest]
        tables["repeats"] = pd.DataFrame({"repeat": n, **row} for n, row in enumerate(each, 1))
        notes.say(_on_repeats(tables["repeats"][metrics[0]], bool(model.family.labels)))
    if model.family.labels:
        tables["confusion"] = metric_views.confusion_table(honest[0])
    if model.is_searched:
        notes.say(_agreement(tables["folds"].formula))
    scoring.note_scales(model.predictor, how, notes)
    if request.alias:
        _keep_predictions(request.alias, model, passes, workspace)

    def view() -> Iterator[Block]:
        yield metric_views.metrics_view(shown, title, "original" in tables)
        if sizes:
            yield metric_views.sizes_view(tables["sizes"], metrics[0])
        if "confusion" in tables:
            yield metric_views.confusion_view(honest[0], response.name)

    if sizes:
        label = metric_views.metric_label(metrics[0], "weighted" in tables["sizes"])
        return Result(
            tables, view, lambda: of_judgements.size_plot(tables["sizes"], metrics[0], label, title)
        )
    return Result(
        tables, view, lambda: of_judgements.accuracy_plot(honest[0], response.name, title)
    )


def _mean_row(each: Sequence[Scored], metrics: Sequence[str], notes: Notes | None) -> pd.DataFrame:
    """Each metric's mean over the repeats."""
    table = pd.DataFrame([scoring.measured(scored, metrics, notes) for scored in each])
    return table.head(1).assign(**table[list(metrics)].mean(skipna=False))


def _fold_rows(
    model: Model,
    passes: Sequence[HeldOutPredictions],
    honest: Sequence[Scored],
    metrics: Sequence[str],
) -> Iterator[dict[str, Any]]:
    for repeat, (found, scored) in enumerate(zip(passes, honest), 1):
        for each in scored.by_fold():
            assert each.folds is not None
            row: dict[str, Any] = {"repeat": repeat} if len(passes) > 1 else {}
            row |= {"fold": int(each.folds[0]) + 1, **scoring.measured(each, metrics)}
            yield row | (
                {"formula": found.formulas[each.folds[0]]} if model.recipe.searches else {}
            )


def _on_repeats(values: pd.Series, has_confusion: bool) -> str:
    low, high = phrasing.number(values.min()), phrasing.number(values.max())
    spread = f", whose {METRICS[values.name].label} ran from {low} to {high}"
    return f"Each figure is the mean of {len(values):,} repeats{spread * bool(values.count())}." + (
        " The counts are those of the first." * has_confusion
    )


def _keep_predictions(
    name: str, model: Model, passes: Sequence[HeldOutPredictions], workspace: Workspace
) -> None:
    """With repeats, a row's prediction is the mean of those that it got, and it has no one fold."""
    frame = passes[0].frame
    each = np.array([model.family.mean(found.predictors["honest"]) for found in passes])
    values = {"prediction": np.nanmean(each, axis=0)}
    if model.response.transform:
        values["original"] = model.response.original(values["prediction"])
    columns = prediction_columns(values, model.family.labels)
    if len(passes) == 1:
        columns["fold"] = Column(passes[0].folds + 1.0).with_gaps(passes[0].folds < 0)
    keep_rows(name, model.formula, model.data.take(frame.used), columns, workspace)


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
    if isinstance(model.report, AverageReport):
        raise ScriptError(
            f"{model.name} is an average, which has every term whatever the rows.",
            "Its table `importance` weighs the terms, and `bootstrap` shows how its coefficients "
            "vary.",
        )
    counts = resampling.stability(model.recipe, request.resamples, request.seed, workspace.notes)
    warn_of_related_rows(model, False, "`bootstrap cluster {}`", workspace.notes)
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
