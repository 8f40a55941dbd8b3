"""The statements that read one model: summary, explain, residuals and diagnose."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from modeldsl.binding import judging_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import covariance_of, with_later_columns
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Block, Heading, Notes, Paragraph, Result, Table
from modeldsl.data.dataset import Dataset
from modeldsl.data.frames import row_table, to_array
from modeldsl.data.names import unused_name
from modeldsl.explain import explanation
from modeldsl.explain.findings import FINDINGS, findings
from modeldsl.explain.fit_warnings import remark_on, repeat_caveats
from modeldsl.formula.terms import Formula
from modeldsl.models import diagnostics, summaries
from modeldsl.models.building import with_covariance
from modeldsl.models.fitted_model import FittedModel
from modeldsl.plots.of_models import coefficient_plot
from modeldsl.plots.of_residuals import residual_plots
from modeldsl.syntax.expression_nodes import Word, names_in
from modeldsl.views.model_views import model_view
from modeldsl.views.paper_tables import paper_table, paper_view, search_caveat


@command(
    requests.Summary,
    Help(
        "summary",
        "Show a model's coefficients and fit again, or several side by side.",
        "summary [MODEL, ...] [level SHARE] [robust | cluster COLUMN]",
        "`level` sets the intervals' coverage. `robust` gives HC3 standard errors, which hold "
        "when the spread of the residuals varies. `cluster` gives errors that hold when rows "
        "with the same value of a column are related. Several models make the table for a paper, "
        "which `save` writes as .md, .html or .tex.",
        "fit tip ~ bill\nsummary level 90% robust",
    ),
)
def summary(request: requests.Summary, workspace: Workspace) -> Result:
    words = list(dict.fromkeys(request.models or [None]))
    models, each = zip(*(_summarised(word, request, workspace) for word in words))
    if caveat := search_caveat(models):
        workspace.notes.say(caveat)
    if len(models) > 1:
        return _side_by_side(models, each, request, workspace.notes)
    model, tables, level = models[0], each[0], request.level
    remark_on(model, workspace.notes)
    return Result(
        tables,
        lambda: model_view(model, tables, level),
        lambda: coefficient_plot(model, tables["coefficients"], level),
    )


def _summarised(
    word: Word | None, request: requests.Summary, workspace: Workspace
) -> tuple[FittedModel, dict[str, pd.DataFrame]]:
    """The model with the errors that were asked for, and its tables."""
    model = workspace.any_model(word)
    tables = summaries.tables(model, request.level)
    asked = request.robust, request.cluster and request.cluster.text
    if not any(asked) or asked == (model.covariance.robust, model.covariance.cluster):
        return model, tables
    clause = "`robust`" if request.robust else "`cluster`"
    workspace.names.need_training_rows(word, clause)
    workspace.model(word).require_errors(clause)
    own = with_later_columns(workspace.model(word), workspace, request.cluster)
    own = with_covariance(own, covariance_of(request, own.data))
    return own, summaries.tables(own, request.level) | {"model": tables["model"]}


def _side_by_side(
    models: Sequence[FittedModel],
    each: Sequence[Mapping[str, pd.DataFrame]],
    request: requests.Summary,
    notes: Notes,
) -> Result:
    def stacked(table: str) -> pd.DataFrame:
        parts = [own[table].assign(name=m.name) for m, own in zip(models, each) if table in own]
        whole = pd.concat(parts, ignore_index=True)
        return whole[list(dict.fromkeys(["name", *whole]))]

    for model in models:
        remark_on(model, own := Notes())
        for warning in (note for note in own if note.level == "warning"):
            notes.warn(f"In {model.name}: {warning.text}")
    if len({model.training.fingerprint for model in models}) > 1:
        notes.say("The models' rows, responses or weights differ, so their fits do not compare.")
    elif len({(model.response.name, model.family.measure) for model in models}) > 1:
        notes.say("The models' fits are not on one scale. `compare` ranks them where it can.")
    paper = paper_table(models, each, request.level if "level" in request.given else None)
    tables = {table: stacked(table) for table in dict.fromkeys(t for own in each for t in own)}
    return Result(tables | {"paper": paper}, lambda: paper_view(paper))


@command(
    requests.Explain,
    Help(
        "explain",
        "Say in sentences what a model means.",
        "explain [MODEL]",
        example="fit log(tip) ~ log(bill) + meal\nexplain",
    ),
)
def explain(request: requests.Explain, workspace: Workspace) -> Result:
    model = workspace.any_model(request.model)
    sentences = explanation.explain(model)
    repeat_caveats([model], workspace.notes)
    return Result(
        {"sentences": pd.DataFrame(sentences, columns=["topic", "text"])},
        lambda: [Paragraph(text, spaced=True) for _, text in sentences],
        lambda: coefficient_plot(model, summaries.coefficients(model), 0.95),
    )


def keep_rows(
    name: str | None,
    formula: Formula,
    data: Dataset,
    values: Mapping[str, Column],
    workspace: Workspace,
) -> None:
    """File a result with a row for each row of data as a data set, if it was given a name."""
    if name is None:
        return
    taken = {*data.columns, *data.loaded, *(step.target for step in data.steps)}
    added = {unused_name(key, taken): column for key, column in values.items()}
    if renamed := [new for new, old in zip(added, values) if new != old]:
        workspace.notes.say(
            f"The data has such columns already, so the new ones are {phrasing.listing(renamed)}."
        )
    workspace.keep(replace(data.with_columns(added, names_in(formula.response)), name=name))
    workspace.notes.say(f"Kept as a data set: `use {name}` makes it current.")


@command(
    requests.Residuals,
    Help(
        "residuals",
        "List each row's fitted value, residual and influence.",
        "residuals [MODEL] [as NAME]",
        "The table also holds the data's columns. `as` keeps it as a data set.",
        "fit tip ~ bill\nresiduals as left\nuse left\nfilter abs(std_residual) > 2",
    ),
)
def residuals(request: requests.Residuals, workspace: Workspace) -> Result:
    model = workspace.model(request.model)
    data = model.data.take(model.frame.used)
    values = diagnostics.as_columns(model, diagnostics.per_row(model))
    if not model.family.response_has_free_scale:
        fitted = "likeliest level" if values["fitted"].levels else model.response.predicted
        fitted = (
            "are on the response's scale" if fitted == model.response.name else f"give the {fitted}"
        )
        workspace.notes.say(f"These are deviance residuals. Fitted values {fitted}.")
    keep_rows(request.alias, model.formula, data, values, workspace)
    table = row_table(data, {name: to_array(column) for name, column in values.items()})
    shown = table[["row", "observed", "fitted", "residual", "std_residual", "leverage", "cooks"]]
    return Result(
        {"residuals": table},
        lambda: [Table(shown.dropna(axis=1, how="all"), f"Residuals of {model.name}", most=10)],
        lambda: residual_plots(model),
        rows_of=data,
    )


@command(
    requests.Diagnose,
    Help(
        "diagnose",
        "Check a model's assumptions.",
        "diagnose [MODEL]",
        "It tests what the family assumes: for a linear model, equal spread, normal residuals and "
        "the right shape. It also looks for collinear terms and influential rows. `plot` then "
        "draws the residuals.",
        "fit tip ~ bill + party\ndiagnose",
    ),
)
def diagnose(request: requests.Diagnose, workspace: Workspace) -> Result:
    model = workspace.model(request.model)
    model.require_errors("`diagnose`")
    if model.fit.is_perfect or model.fit.df_residual <= 0:
        message = f"{model.name} fits perfectly, so it has no residuals to check."
        raise ScriptError(message, "Leave out the terms that determine the response.")
    tests, vif = diagnostics.assumption_tests(model), diagnostics.variance_inflation(model)
    influential, flagged = diagnostics.influential(model, diagnostics.per_row(model))
    remark_on(model, workspace.notes)
    for text in findings(model, tests, vif, influential):
        workspace.notes.say(text)

    def view() -> Iterator[Block]:
        yield Heading(f"{model.name}: {model.formula}")
        if len(tests):
            named = tests.assign(test=[FINDINGS[name].assumption for name in tests.test])
            yield Table(named, headings={"test": "Assumption"})
        if len(vif) > 1:
            yield Table(vif, "Collinearity")
        if flagged:
            title = (
                f"Most influential of the {phrasing.count(flagged, 'row')} with Cook's D over 4/n"
            )
            yield Table(influential.head(5).dropna(axis=1, how="all"), title)

    tables = {"tests": tests, "vif": vif, "influential": influential}
    return Result(tables, view, lambda: residual_plots(model))
