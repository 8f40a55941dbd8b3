"""The statements that read one model: summary, explain, residuals and diagnose."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from modeldsl.binding import judging_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Block, Heading, Notes, Paragraph, Result, Table
from modeldsl.data.dataset import Dataset
from modeldsl.data.frames import row_table
from modeldsl.data.names import unused_name
from modeldsl.explain import explanation
from modeldsl.explain.fit_warnings import remark_on
from modeldsl.models import diagnostics, summaries
from modeldsl.models.model import Model
from modeldsl.plots import of_models
from modeldsl.syntax.expression_nodes import names_in
from modeldsl.views.model_views import model_view

# For each test: its name, what it says when p is below 0.05, and what it says otherwise.
_FINDINGS = {
    "breusch_pagan": (
        "Equal spread (Breusch-Pagan)",
        "The residuals' spread changes with the predictors, so the standard errors are off. Try "
        "`summary robust`, or the log of the response.",
        "unequal spread",
    ),
    "shapiro_wilk": (
        "Normal residuals (Shapiro-Wilk)",
        "The residuals are not normal. That matters for prediction intervals, and with few rows "
        "for p-values too.",
        "non-normal residuals",
    ),
    "reset": (
        "Right shape (RESET)",
        "The residuals still hold a curve. Try a logarithm, a power or an interaction.",
        "a missed curve",
    ),
    "dispersion": (
        "Poisson spread (dispersion)",
        "The counts vary more than a Poisson model allows. Use `summary robust`.",
        "overdispersion",
    ),
}


@command(
    requests.Summary,
    Help(
        "summary",
        "Show a model's coefficients and fit again.",
        "summary [MODEL] [level SHARE] [robust]",
        "`level` sets the intervals' coverage. `robust` gives HC3 standard errors, which hold "
        "when the spread of the residuals varies.",
        "fit tip ~ bill\nsummary level 90% robust",
    ),
)
def summary(request: requests.Summary, workspace: Workspace) -> Result:
    model, level = workspace.model(request.model), request.level
    if request.robust:
        summaries.require_inference(model, "`robust`")
        workspace.notes.say("The coefficients' errors, tests and intervals are robust (HC3).")
    remark_on(model, workspace.notes)
    table = summaries.coefficients(model, level, request.robust)
    tables = {"coefficients": table, "model": pd.DataFrame([summaries.model_row(model)])}
    return Result(
        tables,
        lambda: model_view(model, tables, level),
        lambda: of_models.coefficient_plot(model, table, level),
    )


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
    model = workspace.model(request.model)
    sentences = explanation.explain(model)
    return Result(
        {"sentences": pd.DataFrame(sentences, columns=["topic", "text"])},
        lambda: [Paragraph(text, spaced=True) for _, text in sentences],
        lambda: of_models.coefficient_plot(model, summaries.coefficients(model), 0.95),
    )


def keep_rows(
    name: str | None,
    model: Model,
    data: Dataset,
    values: Mapping[str, Floats],
    workspace: Workspace,
) -> None:
    """File a result with a row for each row of data as a data set, if it was given a name."""
    if name is None:
        return
    taken = {*data.columns, *data.loaded, *(step.target for step in data.steps)}
    added = {
        unused_name(key, taken): Column(np.asarray(column, float)) for key, column in values.items()
    }
    if renamed := [new for new, old in zip(added, values) if new != old]:
        workspace.notes.say(
            f"The data has such columns already, so the new ones are {phrasing.listing(renamed)}."
        )
    workspace.keep(replace(data.with_columns(added, names_in(model.formula.response)), name=name))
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
    data, values = model.data.take(model.frame.used), diagnostics.per_row(model)
    if not model.family.is_linear:
        workspace.notes.say(
            "These are deviance residuals. Fitted values are on the response's scale."
        )
    keep_rows(request.alias, model, data, values, workspace)
    table = row_table(data, values)
    shown = ["row", "observed", "fitted", "residual", "std_residual", "leverage", "cooks"]
    return Result(
        {"residuals": table},
        lambda: [Table(table[shown], f"Residuals of {model.name}", most=10)],
        lambda: of_models.residual_plots(model),
    )


@command(
    requests.Diagnose,
    Help(
        "diagnose",
        "Check a model's assumptions.",
        "diagnose [MODEL]",
        "It tests for unequal spread, non-normal residuals and a missed curve, and looks for "
        "collinear terms and influential rows. `plot` then draws the four residual plots.",
        "fit tip ~ bill + party\ndiagnose",
    ),
)
def diagnose(request: requests.Diagnose, workspace: Workspace) -> Result:
    model = workspace.model(request.model)
    summaries.require_inference(model, "`diagnose`")
    if model.fit.is_perfect or not model.fit.df_residual:
        message = f"{model.name} fits perfectly, so it has no residuals to check."
        raise ScriptError(message, "Leave out the terms that determine the response.")
    tests, vif = diagnostics.assumption_tests(model), diagnostics.variance_inflation(model)
    influential, flagged = diagnostics.influential(model, diagnostics.per_row(model))
    remark_on(model, workspace.notes)
    _findings(model, tests, vif, influential, workspace.notes)

    def view() -> Iterator[Block]:
        yield Heading(f"{model.name}: {model.formula}")
        yield Table(
            tests.assign(test=[_FINDINGS[name][0] for name in tests.test]),
            headings={"test": "Assumption"},
        )
        if len(vif) > 1:
            yield Table(vif, "Collinearity")
        if flagged:
            title = (
                f"Most influential of the {phrasing.count(flagged, 'row')} with Cook's D over 4/n"
            )
            yield Table(influential.head(5), title)

    tables = {"tests": tests, "vif": vif, "influential": influential}
    return Result(tables, view, lambda: of_models.residual_plots(model))


def _findings(
    model: Model, tests: pd.DataFrame, vif: pd.DataFrame, influential: pd.DataFrame, notes: Notes
) -> None:
    for name in tests.test[tests.p_value < 0.05]:
        notes.say(_FINDINGS[name][1])
    if passed := [_FINDINGS[name][2] for name in tests.test[tests.p_value >= 0.05]]:
        notes.say(f"There is no sign of {phrasing.listing(passed, last='or')}.")
    if collinear := list(vif.term[vif.gvif ** (1 / vif.df.clip(lower=1)) > 5]):
        notes.say(
            f"The other terms largely determine {phrasing.listing(collinear)} (VIF over 5), which "
            "makes single coefficients uncertain, but not the predictions."
        )
    dispersion = max([1, *tests.statistic[tests.test == "dispersion"]])  # it inflates every D
    if heavy := list(influential.row[influential.cooks > 0.5 * dispersion]):
        notes.say(
            f"Check {phrasing.rows(heavy)} for mistakes: with Cook's D over 0.5, one row sways "
            "the fit."
        )
    if len(model.frame) > diagnostics.SHAPIRO_ROWS:
        sampled = (
            f" Shapiro-Wilk saw a sample of {diagnostics.SHAPIRO_ROWS:,}."
            if model.family.is_linear
            else ""
        )
        notes.say(
            "With this many rows, the tests flag even slight departures: `plot` shows their "
            f"size.{sampled}"
        )
    notes.say(
        "Independence of the rows cannot be checked here: it depends on how they were collected."
    )
