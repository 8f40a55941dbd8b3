"""compare and anova."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from modeldsl.binding import judging_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import FOLDS_USAGE, folds_for
from modeldsl.commands.scoring import scoring_of
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Block, Facts, Result, Table
from modeldsl.explain import verdicts
from modeldsl.explain.fit_warnings import errors_of, repeat_caveats
from modeldsl.models import anova as analysis
from modeldsl.models import comparison, scoring
from modeldsl.models.fitted_model import FittedModel
from modeldsl.plots import of_judgements
from modeldsl.search.criteria import CRITERIA
from modeldsl.syntax.expression_nodes import Word


@command(
    requests.Compare,
    Help(
        "compare",
        "Put models side by side, and say which wins.",
        "compare [MODEL, ...] [by CRITERION] [METRIC, ...] [on DATA] [weighted]\n"
        f"      {FOLDS_USAGE}",
        "Without names, it takes every model that compares with the current one. `on` adds their "
        "errors on other data, and `folds` their cross-validated errors. The marked row wins: by "
        "those, or by the criterion or metric after `by`.",
        "fit tip ~ bill as small\nfit tip ~ bill + meal + party as big\ncompare small, big folds 5",
    ),
)
def compare(request: requests.Compare, workspace: Workspace) -> Result:
    models, notes = _contenders(request, workspace), workspace.notes
    how, by = scoring_of(request, models[0].predictor), request.criterion
    criterion = by if by in CRITERIA and not CRITERIA[by].resampled else None
    for family in (model.family for model in models if criterion):
        if criterion not in family.criteria:
            hint = f"Its criteria are {phrasing.listing(n for n in family.criteria if n != 'p')}."
            request.refuse("criterion", f"`{by}` does not apply to {family.a_model}.", hint)
    metrics = scoring.metrics_for(models[0].family, request.metrics) if request.metrics else ()
    found = comparison.Comparison.of(models, notes, criterion, metrics)
    if request.on:
        test, relatives = workspace.data_for(models[0], request.on), workspace.datasets.values()
        found.add_test(
            [scoring.before_recoding(m, test, relatives, notes) for m in models], how, notes
        )
    elif not found.has_one_training:
        raise ScriptError(
            "These models were fitted to different rows, and a loaded model has no training rows "
            "to be refitted on.",
            "Compare them `on` other data.",
        )
    if request.asks_for_folds:
        own = [workspace.model(Word(model.name)) for model in models]
        found.add_folds(own, *folds_for(request, own[0], workspace), how, notes)
    if found.differences and models[0].predictor.weights:
        scoring.note_weights(models[0].predictor, how, notes)
    repeat_caveats(found.models, notes, by_likelihood=True)
    table, measures = found.table, verdicts.measures(found.table)
    shown = _shown(found, measures, is_by_criterion=bool(criterion))
    for text in verdicts.verdicts(found, shown):
        notes.say(text)

    def view() -> Iterator[Block]:
        yield from (Facts({f"{model.name}:": _described(model, models)}) for model in models)
        headings = {name: label for name, (label, _) in measures.items()}
        headings |= {"name": "Model", "n_coefficients": "Coefs"}
        headings |= {"cv_diff": "ΔCV loss", "cv_diff_se": "Its SE"}
        headings |= {"test_diff": "ΔTest loss", "test_diff_se": "Its SE"}
        headings["cv_diff_group_se"] = "Its SE over groups"
        headings["delta"] = f"Δ{CRITERIA[found.criterion].label}"
        yield Table(
            table[shown].dropna(axis=1, how="all"),
            _title(found),
            headings,
            verdicts.winner(found, by if by in metrics else None, bool(criterion)),
            places={"weight": 3},
        )

    drawn = {name: measures[name] for name in measures if "_calibration_" not in name}
    return Result({"comparison": table}, view, lambda: of_judgements.comparison_plot(table, drawn))


def _contenders(request: requests.Compare, workspace: Workspace) -> list[FittedModel]:
    """Those named, or else all that compare with the current one."""
    if request.models:
        return list(dict.fromkeys(map(workspace.any_model, request.models)))
    current = workspace.any_model()

    def compares(model: FittedModel) -> bool:
        if comparison.obstacle(current, model):
            return False
        if {current.name, model.name} <= workspace.models.keys():
            return True
        is_same = model.training.fingerprint == current.training.fingerprint
        return not request.asks_for_folds and (is_same or bool(request.on))

    models = list(filter(compares, workspace.all_models.values())) or [current]
    if others := [name for name, model in workspace.all_models.items() if model not in models]:
        workspace.notes.say(
            f"Left out {phrasing.listing(others)}: another response, data, family or weights."
        )
    return models


def _title(found: comparison.Comparison) -> str:
    first = found.table.iloc[0]
    rows = phrasing.count(first.n, "row")
    if "test" not in found.differences:
        return f"On {rows}"
    tested = phrasing.count(first.test_n, "row")
    return (
        f"Fitted on {rows}, tested on {tested}" if found.has_one_training else f"Tested on {tested}"
    )


def _shown(
    found: comparison.Comparison, measures: Collection[str], is_by_criterion: bool
) -> list[str]:
    shown = {"name", "n_coefficients", "r2", *measures} - ({"aicc", "qaicc"} - {found.criterion})
    cv_error = "cv_diff_group_se" if "cv_diff_group_se" in found.table else "cv_diff_se"
    shown |= {"test_diff", "test_diff_se", "cv_diff", cv_error} if found.differences else {"rmse"}
    shown |= {"delta", "weight"} if is_by_criterion or not found.differences else set()
    return [name for name in found.table if name in shown]


def _described(model: FittedModel, among: list[FittedModel]) -> str:
    is_one_kind = len({each.family.kind for each in among}) == 1
    return model.headline + ("" if is_one_kind else f" ({model.family.kind})")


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
    models = list(dict.fromkeys(map(workspace.model, request.models))) or [workspace.model()]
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
