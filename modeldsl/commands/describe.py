"""head, describe and correlate."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from modeldsl.binding import data_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.core.memory import require_memory
from modeldsl.core.results import Block, Facts, Heading, Result, Table
from modeldsl.data import description
from modeldsl.data.frames import row_table
from modeldsl.data.names import unused_name
from modeldsl.expressions.coercion import as_numbers
from modeldsl.formula.coding import MAX_LEVELS
from modeldsl.plots.of_data import correlation_bars, correlation_map
from modeldsl.syntax.expression_nodes import Name

_MOST_CORRELATED = 5000


@command(
    requests.Head,
    Help("head", "Show the first rows.", "head [N] [COLUMN, ...]", example="head 3 tip, bill"),
)
def head(request: requests.Head, workspace: Workspace) -> Result:
    data = workspace.data
    count = min(request.count, len(data))
    table = row_table(data.only(data.resolve_all(request.columns)).take(np.arange(count)), {})
    return Result({"rows": table}, lambda: [Table(table, most=count, is_data=True)])


@command(
    requests.Describe,
    Help(
        "describe",
        "Summarise columns: means and quartiles, or counts of levels.",
        "describe [COLUMN, ...] [by COLUMN]",
        example="describe tip, bill by meal",
    ),
)
def describe(request: requests.Describe, workspace: Workspace) -> Result:
    data = workspace.data
    group = request.group and data.resolve(request.group)
    by = data.columns[group].as_category() if group else None
    if by and (groups := len(by.used_levels())) > MAX_LEVELS:
        raise ScriptError(
            f"`{group}` makes {groups:,} groups; the limit is {MAX_LEVELS:,}.",
            "Put its values in bands with `let band = cut(...)`.",
        )
    names = [name for name in data.resolve_all(request.columns) if name != group]
    tables = description.describe({name: data.columns[name] for name in names}, by)

    def view() -> Iterator[Block]:
        headings = {"group": group or ""}
        if len(numbers := tables["numbers"]):
            shown = numbers if numbers.missing.any() else numbers.drop(columns="missing")
            yield Table(shown, "Numbers", headings, most=40, by_row=True, keys=1 + bool(by))
        if "dates" in tables:
            yield Table(tables["dates"], "Dates", headings)
        if len(levels := tables["categories"]):
            yield Heading("Categories")
            for key, part in levels.groupby(["column", "group"] if by else ["column"], sort=False):
                part = part.nlargest(8, "count") if (total := len(part)) > 9 else part
                counts = [
                    f"{lv} ({n:,})" for lv, n in zip(part.level.fillna("missing"), part["count"])
                ]
                if total > len(part):
                    counts.append(f"and {total - len(part):,} more levels")
                yield Facts({f", {group} = ".join(key) + ":": ", ".join(counts)})

    return Result(dict(sorted(tables.items(), key=lambda item: item[1].empty)), view)


@command(
    requests.Correlate,
    Help(
        "correlate",
        "Show the correlations between columns of numbers.",
        "correlate [COLUMN, ...]",
        "Each is Pearson's, from the rows that have both columns. `plot` then draws them. "
        "One column is set against all the others, strongest first.",
        "correlate tip, bill, party",
    ),
)
def correlate(request: requests.Correlate, workspace: Workspace) -> Result:
    data = workspace.data
    names = data.resolve_all(request.columns)
    is_of_one = len(request.columns) == 1
    if len(request.columns) < 2:
        numbers = [name for name, column in data.columns.items() if column.kind == "number"]
        names = list(dict.fromkeys(names + numbers)) if is_of_one else numbers
    if len(names) < 2:
        raise ScriptError("A correlation needs two columns of numbers.", "`describe` shows them.")
    columns = [as_numbers(data.columns[name], Name(name)) for name in names]
    if gappy := [name for name in names if not data.columns[name].is_full]:
        workspace.notes.say(
            f"Because of the gaps in {phrasing.listing(gappy)}, each pair uses the rows that have "
            "both."
        )
    if is_of_one:
        return _against_the_others(names, columns)
    if len(names) > _MOST_CORRELATED:
        raise ScriptError(
            f"`correlate` takes up to {_MOST_CORRELATED:,} columns, which is the limit, and this "
            f"is {len(names):,}.",
            "Name the columns, or one column to set against all the others: `correlate y`.",
        )
    hint = "Name fewer columns."
    require_memory(8 * len(names) * (8 * len(names) + 4 * len(data)), "The correlations", hint)
    values = description.correlations(columns)
    table = pd.DataFrame(values, columns=names)
    table.insert(0, unused_name("column", names), names)
    return Result(
        {"correlations": table},
        lambda: [Table(table, "Correlations", is_data=True, places=dict.fromkeys(names, 2))],
        lambda: correlation_map(names, values),
    )


def _against_the_others(names: list[str], columns: list[Floats]) -> Result:
    first, others = columns[0], columns[1:]
    table = pd.DataFrame(
        {
            "column": names[1:],
            "correlation": [description.correlations([first, other])[0, 1] for other in others],
            "n": [int((np.isfinite(first) & np.isfinite(other)).sum()) for other in others],
        }
    ).sort_values("correlation", key=lambda r: -r.abs(), kind="stable", ignore_index=True)
    title = f"Correlations with {names[0]}"
    return Result(
        {"correlations": table},
        lambda: [Table(table, title, most=30, places={"correlation": 2})],
        lambda: correlation_bars(title, list(table["column"]), table["correlation"].to_numpy()),
    )
