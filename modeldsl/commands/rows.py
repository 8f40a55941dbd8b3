"""filter, sort, keep, drop and split."""

from __future__ import annotations

from functools import partial

from modeldsl.binding import data_requests as requests
from modeldsl.commands.load import size_of, size_table
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.columns import Mask
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes, Paragraph, Result
from modeldsl.data import changes
from modeldsl.data.dataset import Change, Dataset
from modeldsl.data.duplicates import warn_of_copies
from modeldsl.data.sampling import held_out_groups
from modeldsl.data.steps import what_saw_every_row


def _changed(workspace: Workspace, change: Change, what: str = "") -> Result:
    before = workspace.data
    workspace.revise(data := before.changed(change, workspace.notes))
    what = what or f"Left out {phrasing.count(len(before) - len(data), 'row')}."
    return Result({"data": size_table(data)}, lambda: [Paragraph(f"{what} {size_of(data)}.")])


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
    return _changed(workspace, partial(changes.filtered, condition=request.value))


@command(
    requests.Sort,
    Help(
        "sort",
        "Put the rows in order.",
        "sort COLUMN, ... [descending]",
        "Gaps come last, and rows keep their numbers. Splits and folds are drawn by position, so "
        "they differ after a sort.",
        "sort bill descending\nhead 3",
    ),
)
def sort(request: requests.Sort, workspace: Workspace) -> Result:
    names = workspace.data.resolve_all(request.columns)
    change = partial(changes.sorted_by, names=names, descending=request.descending)
    return _changed(workspace, change, f"Sorted by {phrasing.listing(names)}.")


@command(
    requests.Keep,
    Help(
        "keep",
        "Choose the columns to keep, and their order.",
        "keep COLUMN, ...",
        "As a clause of a search, `keep` names the terms that are always in: see `help step`.",
        "keep tip, bill, meal",
    ),
)
def keep(request: requests.Keep, workspace: Workspace) -> Result:
    names = workspace.data.resolve_all(request.columns)
    change = partial(changes.narrowed, names=names)
    return _changed(workspace, change, f"Kept {phrasing.listing(names)}.")


@command(
    requests.Drop,
    Help(
        "drop",
        "Remove columns, the rows that have gaps, or the rows that are copies.",
        "drop COLUMN, ...\ndrop missing [COLUMN, ...]\ndrop duplicates [COLUMN, ...]",
        "`drop duplicates` keeps the first of the rows that are equal in those columns, or in all.",
        "drop day, age\ndrop missing\ndrop duplicates",
    ),
)
def drop(request: requests.Drop, workspace: Workspace) -> Result:
    dropped = dict.fromkeys(workspace.data.resolve_all(request.columns))
    if not (names := [name for name in workspace.data.columns if name not in dropped]):
        raise ScriptError("That would drop every column.", "Keep at least one.")
    change = partial(changes.narrowed, names=names)
    return _changed(workspace, change, f"Dropped {phrasing.listing(dropped)}.")


@command(requests.DropMissing)
def drop_missing(request: requests.DropMissing, workspace: Workspace) -> Result:
    names = workspace.data.resolve_all(request.columns)
    return _changed(workspace, partial(changes.without_gaps, names=names))


@command(requests.DropDuplicates)
def drop_duplicates(request: requests.DropDuplicates, workspace: Workspace) -> Result:
    names = workspace.data.resolve_all(request.columns)
    return _changed(workspace, partial(changes.without_copies, names=names))


def _groups_at_random(data: Dataset, notes: Notes, share: float, seed: int, by: str) -> Mask:
    return held_out_groups(data.columns[by], share, seed)


def _on_groups(name: str, train: Dataset, test: Dataset) -> str:
    kept, held = (len(set(part.columns[name].values.tolist())) for part in (train, test))
    return f"{test.name} has {held:,} of the {kept + held:,} groups of `{name}`."


@command(
    requests.Split,
    Help(
        "split",
        "Set rows aside to test models on.",
        "split test SHARE [seed N] [stratify COLUMN | group COLUMN] [as TRAIN, TEST]\n"
        "split test where CONDITION [as TRAIN, TEST]",
        "It makes `train`, which becomes the current data, and `test`, which `evaluate` then "
        "uses. A seed picks the rows that scikit-learn's train_test_split picks. With `group`, "
        "rows that share a value stay together, and the share is of those values.",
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
        held = partial(changes.rows_meeting, condition=request.where, rest=names[0])
    elif request.grouping:
        by = data.resolve(request.grouping)
        held = partial(_groups_at_random, share=request.share, seed=request.seed, by=by)
    else:
        strata = data.resolve(request.stratify) if request.stratify else None
        held = partial(changes.rows_at_random, share=request.share, seed=request.seed, by=strata)
    train = data.changed(partial(changes.training_part, held=held, names=names), workspace.notes)
    assert train.part and train.part.test
    test = train.part.test
    if request.grouping:
        workspace.notes.say(_on_groups(by, train, test))
    else:
        warn_of_copies(data, workspace.notes)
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
