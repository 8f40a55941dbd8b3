"""summarize and table."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from modeldsl.binding import data_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Block, Result, Table
from modeldsl.data.dataset import Dataset
from modeldsl.data.frames import to_array, to_frame
from modeldsl.data.names import unused_name
from modeldsl.data.summaries import cross_counts, summarized
from modeldsl.expressions.evaluator import inputs_of
from modeldsl.expressions.functions import FUNCTIONS
from modeldsl.models.row_figures import with_row_figures
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written

_MOST_WITH_SHARES = 5
_MOST_ACROSS = 24  # levels of the second column that are laid side by side


@command(
    requests.Summarize,
    Help(
        "summarize",
        "Compute figures of whole columns, for all rows or for each group.",
        "summarize [NAME =] EXPRESSION, ... [by COLUMN, ...] [as NAME]",
        "The functions are mean, median, sd, var, min, max, sum, quantile, cor and count(). They "
        "leave out gaps. `as` keeps the table as a data set.",
        "summarize n = count(), mean(tip), rate = sum(tip) / sum(bill) by meal",
    ),
)
def summarize(request: requests.Summarize, workspace: Workspace) -> Result:
    named = ex.names_in(*(figure.value for figure in request.figures))
    named += [word.text for word in request.groups]
    data, notes = with_row_figures(workspace.data, workspace.current_model, named), workspace.notes
    by = list(dict.fromkeys(map(data.resolve, request.groups)))
    figures: dict[str, ex.Node] = {}
    for figure in request.figures:
        expression = data.resolved(figure.value)
        _check_whole(expression, by)
        name = figure.name.text if figure.name else written(expression)
        if name in figures or name in by:
            message = f"Two columns of the summary would be called `{name}`."
            raise ScriptError(message, "Name one of them: `NAME = ...`.", figure.span)
        figures[name] = expression
    _warn_of_doubts(data, by + ex.names_in(*figures.values()), workspace)
    columns = summarized(data, figures, by, notes)
    summary = Dataset.of(request.alias or "", columns, len(next(iter(columns.values()))))
    if request.alias:
        workspace.keep(summary)
        notes.say(f"Kept as a data set: `use {request.alias}` makes it current.")
    table = to_frame(summary)
    return Result({"summary": table}, lambda: [Table(table, keeps_names=True, keys=len(by) or 1)])


def _check_whole(expression: ex.Node, by: list[str]) -> None:
    loose = [name for name in inputs_of(expression) if name not in by]
    if loose or _counts_rows(expression):
        raise ScriptError(
            f"`{written(expression)}` has a value for each row, not one for them all.",
            f"Write `mean({written(expression)})`, or `describe` for the usual figures.",
            expression.span,
        )


def _counts_rows(node: ex.Node) -> bool:
    """Whether it has a `row()` that no whole-column function takes in."""
    if isinstance(node, ex.Call) and not FUNCTIONS[node.function].reads_rows:
        return False
    parts = node.operands if isinstance(node, ex.Compound) else ()
    return getattr(node, "function", "") == "row" or any(map(_counts_rows, parts))


def _warn_of_doubts(data: Dataset, names: list[str], workspace: Workspace) -> None:
    for name in names:
        if (doubt := data.columns[name].doubt) and doubt.about == "case":
            workspace.notes.warn(f"{doubt.message} {doubt.hint}")


@command(
    requests.Tabulate,
    Help(
        "table",
        "Count the rows at each value of a column, or of two.",
        "table COLUMN[, COLUMN]",
        "With two columns, it shows shares across each row.",
        "table meal, alcohol",
    ),
)
def table(request: requests.Tabulate, workspace: Workspace) -> Result:
    data = workspace.data
    names = data.resolve_all(request.columns)
    _warn_of_doubts(data, names, workspace)
    values, counts = cross_counts([data.columns[name] for name in names])
    places = np.unravel_index(np.arange(counts.size), counts.shape)
    figures = {"count": counts, "share": counts / len(data)}
    if len(names) == 2:
        figures["row_share"] = counts / counts.sum(axis=1, keepdims=True)
    columns = {
        unused_name(name, {*figures, *names}) if name in figures else name: to_array(v.take(place))
        for name, v, place in zip(names, values, places)
    }
    frame = pd.DataFrame(columns | {name: each.ravel() for name, each in figures.items()})

    def view() -> Iterator[Block]:
        labels = [[column.text_at(place) for place in range(len(column))] for column in values]
        if len(names) == 2 and len(labels[1]) > _MOST_ACROSS:
            yield Table(frame, keeps_names=True, keys=2)
            return
        shown = {names[0]: labels[0]}
        if len(names) == 1:
            shown[unused_name("count", shown)] = counts.tolist()
            shown[unused_name("share", shown)] = [f"{share:6.1%}" for share in figures["share"]]
            yield Table(pd.DataFrame(shown), keeps_names=True)
            return
        has_room = len(labels[1]) <= _MOST_WITH_SHARES
        for label, across, shares in zip(labels[1], counts.T, figures["row_share"].T):
            cells = [f"{n:,} ({share:.1%})" for n, share in zip(across, shares)]
            shown[unused_name(label, shown)] = cells if has_room else across.tolist()
        shown[unused_name("All", shown)] = counts.sum(axis=1).tolist()
        title = f"{names[0]} by {names[1]}" + ", with shares across each row" * has_room
        yield Table(pd.DataFrame(shown), title, keeps_names=True)

    return Result({"counts": frame}, view)
