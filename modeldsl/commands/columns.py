"""let, factor, rename and fill: the steps that a model gives to new data."""

from __future__ import annotations

import numpy as np

from modeldsl.binding import data_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.numerals import Numerals
from modeldsl.core.results import Paragraph, Result
from modeldsl.data import steps
from modeldsl.data.names import find_column
from modeldsl.data.simulation import with_draw
from modeldsl.expressions.coercion import parse_date
from modeldsl.expressions.evaluator import is_random
from modeldsl.models.reference_grid import typed_number
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written_text


def _said(*lines: str) -> Result:
    return Result(view=lambda: map(Paragraph, lines))


def _portrait(name: str, column: Column) -> str:
    gaps = int(column.missing.sum())
    text = f"{name} is a {column.kind}"
    if column.levels is not None:
        levels = column.used_levels()
        order = (
            " < ".join(levels) if column.ordered and len(levels) < 15 else phrasing.listing(levels)
        )
        text += f" with {phrasing.count(len(levels), 'level')}: {order}"
    elif column.kind == "number" and gaps < len(column):
        text += (
            f" from {phrasing.number(np.nanmin(column.values))} to "
            f"{phrasing.number(np.nanmax(column.values))}"
        )
    return text + (f", with {phrasing.count(gaps, 'gap')}" if gaps else "") + "."


@command(
    requests.Let,
    Help(
        "let",
        "Add or replace a column.",
        "let NAME = EXPRESSION",
        "A model remembers the `let` steps that its columns came from, and gives them to new "
        "data. `help expressions` lists the operators and functions.",
        "let per_head = bill / party\nfit tip ~ per_head + party\npredict at bill = 60, party = 3",
    ),
)
def let(request: requests.Let, workspace: Workspace) -> Result:
    data, word = workspace.data, request.column
    expression = data.resolved(request.value)
    existing = find_column(word.text, data.columns, word.span)
    if existing and existing != word.text:
        workspace.notes.say(f"`{word.text}` matches the column `{existing}`, and replaces it.")
    name, notes = existing or word.text, workspace.notes
    if is_random(expression):
        workspace.revise(with_draw(data, name, expression, notes))
        return _said(_portrait(name, workspace.data.columns[name]))
    changed = data.after(steps.Let(name, expression, is_new=not existing), notes)
    if _has_only_numbers_left(changed.columns[name]):
        as_number = ex.Call((expression,), "number", span=expression.span)
        changed = data.after(steps.Let(name, as_number, is_new=not existing), notes)
    workspace.revise(changed)
    return _said(_portrait(name, changed.columns[name]))


def _has_only_numbers_left(column: Column) -> bool:
    """Whether the words that kept a column from being read as numbers have all been replaced."""
    if not (column.doubt and column.doubt.about == "words" and column.levels and column.decimal):
        return False
    return bool(Numerals.of(column.used_levels()).fits[column.decimal].all())


@command(
    requests.Factor,
    Help(
        "factor",
        "Make columns into categories, or set the order of their levels.",
        "factor COLUMN, ... [levels L, ... | baseline L] [ordered] [rare N]",
        "The first level is the baseline that the others are compared with. `ordered` needs every "
        "level, and fits trends across them. `rare` pools the levels with fewer than N rows as "
        "Other, where new data's unseen levels go too. In a formula, `factor(x)` makes a category "
        "for one model.",
        "factor meal baseline Lunch\nfit tip ~ bill + meal",
    ),
)
def factor(request: requests.Factor, workspace: Workspace) -> Result:
    words = request.levels or ((request.baseline,) if request.baseline else ())
    names = workspace.data.resolve_all(request.columns)
    for name in names if request.rare else ():
        _pool(name, request.rare or 0, workspace)
    present = {name: workspace.data.columns[name].as_category() for name in names}
    for word in words:
        if all(column.find_level(word.text) is None for column in present.values()):
            hint = phrasing.suggestion(word.text, present[names[0]].used_levels(), "levels")
            raise ScriptError(
                f"`{names[0]}` has no level {phrasing.quoted(word.text)}.", hint, word.span
            )
    for name, column in present.items():
        listed = {column.find_level(word.text) for word in words}
        unlisted = [level for level in column.used_levels() if level not in listed]
        has_own_order = not words and (
            column.ordered or not np.isnan([*map(typed_number, unlisted)]).any()
        )
        if request.ordered and unlisted and not has_own_order:
            raise ScriptError(
                f"`ordered` needs every level of `{name}` in order, and lacks "
                f"{phrasing.listing(unlisted)}.",
                "List them all after `levels`, from lowest to highest.",
            )
        step = steps.Factor(name, tuple(word.text for word in words), request.ordered)
        workspace.revise(workspace.data.after(step, workspace.notes))
    return _said(*(_portrait(name, workspace.data.columns[name]) for name in names))


def _pool(name: str, fewest: int, workspace: Workspace) -> None:
    data = workspace.data
    step = steps.Pool(name, fewest).afresh(data.columns)
    if not step.kept:
        most = data.columns[name].as_category().level_counts().max(initial=0)
        raise ScriptError(
            f"No level of `{name}` has {fewest:,} rows, so all would be pooled.",
            f"The commonest has {most:,}.",
        )
    kept = {*step.kept, steps.POOLED}
    rare = [level for level in data.columns[name].as_category().used_levels() if level not in kept]
    workspace.notes.say(
        f"Pooled as {steps.POOLED} in {name}: {phrasing.listing(rare)}."
        if rare
        else f"No level of {name} has fewer than {phrasing.count(fewest, 'row')}."
    )
    workspace.revise(data.after(step, workspace.notes))


@command(
    requests.Rename,
    Help(
        "rename",
        "Give a column another name.",
        "rename OLD to NEW",
        example="rename party to diners",
    ),
)
def rename(request: requests.Rename, workspace: Workspace) -> Result:
    data, new = workspace.data, request.new_name
    data = data.with_labels_as(request.column.text)
    old = data.resolve(request.column)
    if new.text in data.columns and new.text != old:
        hint = "Choose another name, or `drop` that column first."
        raise ScriptError(f"There is already a column called `{new.text}`.", hint, new.span)
    workspace.revise(data.after(steps.Rename(new.text, old), workspace.notes))
    return _said(f"{old} is now {new.text}.")


@command(
    requests.Fill,
    Help(
        "fill",
        "Fill gaps with a column's mean, median or commonest value, or with a value of your own.",
        "fill missing [COLUMN, ...] with mean|median|mode|VALUE",
        "Without columns, it fills those of the value's type. A model fills new data with the same "
        "value, so `split` first: then the test rows play no part in the mean.",
        "fill missing bill with median",
    ),
)
def fill(request: requests.Fill, workspace: Workspace) -> Result:
    data, word = workspace.data, request.filler
    statistic = next(filter(word.means, steps.STATISTICS), None)
    names = data.resolve_all(request.columns)
    is_text = all(data.columns[name].kind == "category" for name in names)
    if (word.means("average") or word.means("avg")) and not is_text:
        hint = f'Write `with mean`, or for the text, `with "{word.text}"`.'
        raise ScriptError(f"`{word.text}` is not a way to fill gaps.", hint, word.span)
    if not request.columns:
        names = [name for name in names if _can_take(data.columns[name], word, statistic)]
    is_like_a_statistic = word.text in steps.STATISTICS
    method = statistic or (written_text(word.text) if is_like_a_statistic else word.text)
    fills, filled = [], []
    for name in names:
        column = data.columns[name]
        value, gaps = _filler(name, column, word, statistic), int(column.missing.sum())
        fills.append(steps.Fill(name, method, value, bool(request.columns), gaps > 0))
        if gaps:
            filled.append(f"{phrasing.count(gaps, 'gap')} in {name} with {value.shown_at(0)}")
    workspace.revise(data.after_each(fills, workspace.notes))
    workspace.notes.say(
        f"Filled {phrasing.listing(filled, 5)}." if filled else "There were no gaps to fill."
    )
    left = [name for name, column in workspace.data.columns.items() if column.missing.any()]
    if left and not request.columns:
        workspace.notes.say(f"Gaps remain in {phrasing.listing(left)}.")
    return Result()


def _can_take(column: Column, word: ex.Word, statistic: str | None) -> bool:
    if statistic:
        return (statistic == "mode" or column.kind == "number") and not column.missing.all()
    if parse_date(word.text) is not None:
        return column.kind == "date"
    return column.kind == ("category" if np.isnan(typed_number(word.text)) else "number")


def _filler(name: str, column: Column, word: ex.Word, statistic: str | None) -> Column:
    if column.doubt and statistic and (statistic != "mode" or column.missing.any()):
        raise column.doubt.error()
    if statistic and _can_take(column, word, statistic):
        return steps.statistic_of(column, statistic)
    if not statistic and column.kind == "category":
        return Column(np.zeros(1, np.int32), (_level_meant(word.text, column),))
    value = typed_number(word.text) if column.kind == "number" else parse_date(word.text)
    if not statistic and column.missing.all() and (value is None or np.isnan(value)):
        return Column(np.zeros(1, np.int32), (word.text,))
    if statistic or value is None or np.isnan(value):
        state = "has no values" if column.missing.all() else f"is a {column.kind}"
        hint = "Give a value of the column's own type, or `mode` for its commonest."
        raise ScriptError(
            f"`{name}` {state}, so it cannot be filled with `{word.text}`.", hint, word.span
        )
    return Column(np.array([value]))


def _level_meant(text: str, column: Column) -> str:
    """The level that differs from the text at most in case, or else the text."""
    alike = [level for level in column.levels or () if level.casefold() == text.casefold()]
    return alike[0] if len(alike) == 1 else text
