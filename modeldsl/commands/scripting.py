"""param and expect: what a script needs to run on a schedule."""

from __future__ import annotations

from dataclasses import replace

from modeldsl.binding import script_requests as requests
from modeldsl.commands.load import from_frame
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes, Paragraph, Result
from modeldsl.data.dataset import Dataset
from modeldsl.data.names import find_column
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written


@command(
    requests.Param,
    Help(
        "param",
        "Declare a value that the command line can change.",
        "param NAME = VALUE",
        "`$NAME` then stands for a number, text, path, level or column, and is also replaced "
        "inside a path or a title. In an expression, a quoted default makes it text, and a bare "
        "word a column. `modeldsl script.mdsl --set NAME=VALUE` overrides it.",
        "param outcome = tip\nparam most = 1\nstep forward $outcome ~ bill + meal max $most",
    ),
)
def param(request: requests.Param, workspace: Workspace) -> Result:
    names = workspace.names
    request.declare(names)
    workspace.parameters = names.parameters
    line = f"${request.parameter} is {names.parameters[request.parameter].text}."
    return Result(view=lambda: [Paragraph(line)])


@command(
    requests.Expect,
    Help(
        "expect",
        "Fail the script unless a condition holds in every row.",
        "expect CONDITION",
        "It looks in the first table of the last result that has the condition's columns, or else "
        "in the current data. A gap that leaves the condition unknown counts as a failure.",
        "fit tip ~ bill\ncrossvalidate\nexpect rmse < 2",
    ),
)
def expect(request: requests.Expect, workspace: Workspace) -> Result:
    names = ex.names_in(request.value)
    try:
        data = _subject(names, workspace)
        condition = data.resolved(request.value)
    except ScriptError as error:
        raise _with_last_result(error, names, workspace) from None
    holds, _ = data.evaluator(workspace.notes).holds(condition)
    if holds.all():
        rows = f"all {len(data):,} rows of " if len(data) > 1 else ""
        return Result(view=lambda: [Paragraph(f"{written(condition)} holds in {rows}{data.name}.")])
    first = int(holds.argmin())
    values = phrasing.listing(
        f"{name} is {data.columns[name].text_at(first)}" for name in ex.names_in(condition)
    )
    raise ScriptError(
        f"Expected {written(condition)}, but it does not hold in "
        f"{phrasing.rows(data.rows[~holds])} of {data.name}.",
        f"In row {data.rows[first]}, {values or 'it is false'}.",
        request.value.span,
    )


def _with_last_result(error: ScriptError, names: list[str], workspace: Workspace) -> ScriptError:
    """A name that the data lacks may have been meant for the last result's main table."""
    last, span = workspace.last, error.span
    if not last or not last.tables:
        return error
    title, table = next(iter(last.tables.items()))
    columns = list(map(str, table.columns))
    for name in (name for name in names if not find_column(name, columns)):
        nearest = phrasing.closest(name, columns)
        if nearest and not workspace.names.is_column(name):
            message = f"There is no column called `{name}` in the table `{title}`."
            return ScriptError(message, f"Did you mean `{nearest}`?", span)
    has = f"The table `{title}` has {phrasing.listing(columns, 12)}."
    return ScriptError(error.message, f"{error.hint or ''} {has}".lstrip(), span)


def _subject(columns: list[str], workspace: Workspace) -> Dataset:
    last = workspace.last
    for name, table in last.tables.items() if last and columns else ():
        found = [find_column(column, list(table.columns)) for column in columns]
        if all(found) and len(table):
            data = from_frame(f"the table `{name}`", table[list(dict.fromkeys(found))], Notes())
            is_of_rows = table.columns[0] == "row"
            return replace(data, rows=table["row"].to_numpy()) if is_of_rows else data
    return workspace.data
