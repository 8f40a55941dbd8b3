"""compare and anova."""

from __future__ import annotations

from collections.abc import Iterator

from modeldsl.binding import judging_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import folds_for
from modeldsl.commands.scoring import scoring_of
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.results import Block, Facts, Result, Table
from modeldsl.explain import verdicts
from modeldsl.explain.fit_warnings import errors_of, repeat_caveats
from modeldsl.models import anova as analysis
from modeldsl.models import comparison, scoring
from modeldsl.models.model import Model
from modeldsl.plots import of_judgements
from modeldsl.search.criteria import CRITERIA


@command(
    requests.Compare,
    Help(
        "compare",
        "Put models side by side, and say which wins.",
        "compare [MODEL, ...] [on DATA] [folds N|COLUMN|loo] [seed N] [weighted]",
        "Without names, it takes every model that compares with the current one. `on` adds their "
        "errors on other data, and `folds` their cross-validated errors.",
        "fit tip ~ bill as small\nfit tip ~ bill + meal + party as big\ncompare small, big folds 5",
    ),
)
def compare(request: requests.Compare, workspace: Workspace) -> Result:
    models, notes = _named_models(request, workspace), workspace.notes
    if not models:
        current = workspace.model()
        models = [m for m in workspace.models.values() if not comparison.obstacle(current, m)]
        models = models or [current]
        if others := [name for name, model in workspace.models.items() if model not in models]:
            notes.say(
                f"Left out {phrasing.listing(others)}: another response, data, family or weights."
            )
    how, found = scoring_of(request, models[0].predictor), comparison.Comparison.of(models, notes)
    if request.on:
        test, relatives = workspace.data_for(models[0], request.on), workspace.datasets.values()
        found.add_test(
            [scoring.before_recoding(m, test, relatives, notes) for m in models], how, notes
        )
    if request.asks_for_folds:
        found.add_folds(models, *folds_for(request, models[0], workspace), how, notes)
    if found.differences and models[0].frame.weights is not None:
        scoring.note_weights(models[0].predictor, how, notes)
    repeat_caveats(found.models, notes, by_likelihood=True)
    for text in verdicts.verdicts(found):
        notes.say(text)
    table, measures = found.table, verdicts.measures(found.table)

    def view() -> Iterator[Block]:
        yield from (Facts({f"{model.name}:": _described(model, models)}) for model in models)
        shown = [
            "name",
            "n_coefficients",
            "r2",
            *(name for name in measures if name not in ("aicc", "qaicc")),
        ]
        shown += [] if found.differences else ["rmse", "delta", "weight"]
        headings = {name: label for name, (label, _) in measures.items()}
        headings |= {"name": "Model", "n_coefficients": "Coefs"}
        headings["delta"] = f"Δ{CRITERIA[found.criterion].label}"
        yield Table(
            table[[name for name in table if name in shown]].dropna(axis=1, how="all"),
            f"On {phrasing.count(table.n.iloc[0], 'row')}",
            headings,
            places={"weight": 3},
        )

    return Result(
        {"comparison": table}, view, lambda: of_judgements.comparison_plot(table, measures)
    )


def _described(model: Model, among: list[Model]) -> str:
    is_one_kind = len({each.family.kind for each in among}) == 1
    return model.headline + ("" if is_one_kind else f" ({model.family.kind})")


def _named_models(request: requests.ReadsModels, workspace: Workspace) -> list[Model]:
    return list(dict.fromkeys(map(workspace.model, request.models)))


@command(
    requests.Anova,
    Help(
        "anova",
        "Test nested models against each other, or one model's terms.",
        "anova MODEL, MODEL, ...\nanova [MODEL] [type 1|2]",
        "Type 1 tests each term after those written before it; type 2, after all the terms that "
        "do not contain it. A family that estimates its dispersion gets F tests, and the others "
        "likelihood-ratio tests. With `robust` or `cluster` errors, they are Wald's.",
        "fit tip ~ bill as small\nfit tip ~ bill + meal as big\nanova small, big",
    ),
)
def anova(request: requests.Anova, workspace: Workspace) -> Result:
    models = _named_models(request, workspace) or [workspace.model()]
    family, kind = models[0].family, request.type
    headings = {
        "name": "Model",
        "deviance": family.error_names.total,
        "change": family.error_names.change,
        "statistic": "F" if family.estimates_dispersion else "Chi²",
    }
    sandwiched = [model for model in models if not model.frame.covariance.is_classical]
    if sandwiched:
        workspace.notes.say(
            f"These are Wald tests, with errors that are {errors_of(sandwiched[0])}."
        )
    repeat_caveats(sandwiched or [max(models, key=lambda model: model.fit.rank)], workspace.notes)
    if searched := [model.name for model in models if model.is_searched]:
        workspace.notes.say(
            f"These p-values are too small, as {phrasing.listing(searched)} came from a search."
        )
    if len(models) == 1:
        table = analysis.of_terms(models[0], kind)
        order = "those above it" if kind == 1 else "all that do not contain it"
        title = f"{models[0].name}, type {kind}: each term after {order}"
        return Result({"anova": table}, lambda: [Table(table, title, headings, most=300)])
    table = analysis.of_models(models, workspace.notes)

    def view() -> Iterator[Block]:
        yield from (
            Facts({f"{name}:": formula}) for name, formula in zip(table.name, table.formula)
        )
        yield Table(table.drop(columns="formula"), "Each model against the one above it", headings)

    return Result({"anova": table}, view)
