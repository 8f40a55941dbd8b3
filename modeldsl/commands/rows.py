"""filter, drop and split."""

from __future__ import annotations

from dataclasses import replace
from uuid import uuid4

from modeldsl.binding import data_requests as requests
from modeldsl.commands.load import size_of, size_table
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.columns import Mask
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Paragraph, Result
from modeldsl.data.dataset import Dataset, Part
from modeldsl.data.duplicates import warn_of_copies
from modeldsl.data.sampling import held_out
from modeldsl.data.steps import what_saw_every_row
from modeldsl.syntax import expression_nodes as ex


def _resized(workspace: Workspace, data: Dataset, change: str) -> Result:
    workspace.revise(data)
    return Result({"data": size_table(data)}, lambda: [Paragraph(f"{change} {size_of(data)}.")])


def _where(condition: ex.Node, workspace: Workspace, fate: str) -> Mask:
    data = workspace.data
    holds, unknown = data.evaluator(workspace.notes).holds(data.resolved(condition))
    if unknown.any():
        rows = phrasing.count(unknown.sum(), "row")
        workspace.notes.say(f"Gaps leave the condition unknown in {rows}, which {fate}.")
    return holds


@command(
    requests.Filter,
    Help(
        "filter",
        "Keep the rows where a condition is true.",
        "filter CONDITION",
        "Rows keep their numbers. A model does not give a filter to new data.",
        'filter bill < 60 and meal != "Lunch"',
    ),
)
def filter_(request: requests.Filter, workspace: Workspace) -> Result:
    kept = _where(request.value, workspace, "are left out")
    if not kept.any():
        hint = workspace.notes[0].text if workspace.notes else "`describe` shows the values."
        raise ScriptError("No row meets this condition.", hint, request.value.span)
    change = f"Left out {phrasing.count((~kept).sum(), 'row')}."
    return _resized(workspace, workspace.data.select(kept), change)


@command(
    requests.Drop,
    Help(
        "drop",
        "Remove columns, or the rows that have gaps.",
        "drop COLUMN, ...\ndrop missing [COLUMN, ...]",
        example="drop day, age\ndrop missing",
    ),
)
def drop(request: requests.Drop, workspace: Workspace) -> Result:
    data = workspace.data
    names = data.resolve_all(request.columns)
    columns = {name: column for name, column in data.columns.items() if name not in names}
    if not columns:
        raise ScriptError("That would drop every column.", "Keep at least one.")
    return _resized(
        workspace, replace(data, columns=columns), f"Dropped {phrasing.listing(names)}."
    )


@command(requests.DropMissing)
def drop_missing(request: requests.DropMissing, workspace: Workspace) -> Result:
    data = workspace.data
    names = data.resolve_all(request.columns)
    if not (kept := data.complete(names)).any():
        worst = max(names, key=lambda name: data.columns[name].missing.sum())
        hint = f"`{worst}` has the most. Name the columns that matter after `drop missing`."
        raise ScriptError("Every row has a gap, so none would be left.", hint)
    return _resized(workspace, data.take(kept), f"Left out {phrasing.count((~kept).sum(), 'row')}.")


@command(
    requests.Split,
    Help(
        "split",
        "Set rows aside to test models on.",
        "split test SHARE [seed N] [stratify COLUMN] [as TRAIN, TEST]\n"
        "split test where CONDITION [as TRAIN, TEST]",
        "It makes `train`, which becomes the current data, and `test`, which `evaluate` then "
        "uses. A seed picks the rows that scikit-learn's train_test_split picks.",
        "split test 20% seed 7\nfit tip ~ bill\nevaluate",
    ),
)
def split(request: requests.Split, workspace: Workspace) -> Result:
    data = workspace.data
    if data.part and not request.parts:
        raise ScriptError(
            f"`{data.name}` is already a part of a split.",
            "To split it again, name the new parts: add `as fitting, validation`. To start over, "
            "`use` the whole data.",
        )
    names = request.part_names
    if request.where:
        held = _where(request.where, workspace, f"stay in {names[0]}")
        if held.all() or not held.any():
            message = (
                f"{'Every' if held.any() else 'No'} row meets this condition, so one part would "
                "be empty."
            )
            raise ScriptError(message, "`describe` shows the values.", request.where.span)
    else:
        strata = data.columns[data.resolve(request.stratify)] if request.stratify else None
        held = held_out(len(data), request.share, request.seed, strata)
    warn_of_copies(data, workspace.notes)
    token = uuid4()
    test = replace(data.select(held), name=names[1], part=Part(token, None))
    train = replace(data.select(~held), name=names[0], part=Part(token, test))
    workspace.keep(train)
    workspace.keep(test)
    workspace.use(train)
    if leak := what_saw_every_row(data.steps):
        workspace.notes.say(f"{leak} To keep them unseen, split first.")
    sizes = f"{train.name} has {phrasing.count(len(train), 'row')} and is now the current data"
    return Result(
        {"data": size_table(train, test)},
        lambda: [Paragraph(f"{sizes}; {test.name} has {len(test):,}.")],
    )
