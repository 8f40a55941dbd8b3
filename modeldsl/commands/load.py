"""load, simulate, use, list and undo."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from modeldsl.binding import data_requests as requests
from modeldsl.commands.model_files import load_model
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import MOST_UNDONE, Workspace
from modeldsl.core import phrasing
from modeldsl.core.results import Block, Facts, Heading, Notes, Paragraph, Result, Table
from modeldsl.data.dataset import Dataset
from modeldsl.data.examples import EXAMPLES
from modeldsl.data.simulation import simulated
from modeldsl.io.frames import frame_grid
from modeldsl.io.grid import Options
from modeldsl.io.loading import read
from modeldsl.io.tables import to_dataset
from modeldsl.models.fitted_model import FittedModel
from modeldsl.models.summaries import model_row
from modeldsl.syntax.printing import written_name

_MOST_DOUBTS = 4


def size_table(*datasets: Dataset) -> pd.DataFrame:
    sizes = [(data.name, len(data), len(data.columns)) for data in datasets]
    return pd.DataFrame(sizes, columns=["name", "rows", "columns"])


def size_of(data: Dataset) -> str:
    rows, columns = phrasing.count(len(data), "row"), phrasing.count(len(data.columns), "column")
    return f"{data.name}: {rows}, {columns}"


def from_frame(name: str, frame: pd.DataFrame, notes: Notes, copy: bool = False) -> Dataset:
    return to_dataset(frame_grid(frame, copy), name, Options(), notes)


@command(
    requests.Load,
    Help(
        "load",
        "Read a data file or a saved model, and make it the current one.",
        "load PATH [as NAME] [sheet S] [separator S|tab|space] [decimal S]\n"
        "     [encoding S] [skip N] [through N] [header none]\n"
        "     [missing S, ...] [dates dmy|mdy] [every row]\n"
        "load example NAME [as NAME]\n"
        "load PATH.model [as NAME]",
        "It reads CSV and other delimited text, Excel, Parquet, Feather, JSON records, ARFF, "
        "Stata, SAS, SPSS and R files, packed or not, "
        "from a path or an http(s) address. A * stacks the files that match. It works out the "
        "layout and says what it assumed, so the clauses are for when it cannot know. A path "
        "with spaces needs quotes. `help examples` lists the data that comes with modeldsl.",
        "load example tips\nhead",
    ),
)
def load(request: requests.Load, workspace: Workspace) -> Result:
    if request.is_of_model:
        return load_model(request, workspace)
    options = Options(
        sheet=request.sheet,
        separator=request.separator,
        decimal=request.decimal,
        encoding=request.encoding,
        skip=request.skip,
        through=request.through,
        no_header=request.no_header,
        missing=tuple(word.text for word in request.missing) or None,
        dates=request.dates,
        every_row=request.every_row,
    )
    data = workspace.load(request.path, options)
    return _loaded(replace(data, name=request.name), workspace)


@command(requests.LoadExample)
def load_example(request: requests.LoadExample, workspace: Workspace) -> Result:
    name = request.example
    source, notes = EXAMPLES[name].source, workspace.notes
    data = (
        read(source, name, Options(), notes)
        if isinstance(source, Path)
        else from_frame(name, source(), notes)
    )
    notes.say(EXAMPLES[name].summary)
    alias = request.alias or name
    return _loaded(replace(data, name=alias, origin=("example", name)), workspace)


@command(
    requests.Simulate,
    Help(
        "simulate",
        "Make up a data set, whose truth you then know.",
        "simulate N rows [predictors K [correlation R]] [seed N] [as NAME]",
        "It has standard normal columns x1 to xK, with the correlation R between every pair. `let` "
        "goes on from the same random stream with normal, uniform, bernoulli, poisson and choice.",
        "simulate 100 rows predictors 2\nlet y = 3 + 5 * x1 + normal(0, 2)\nfit y ~ .",
    ),
)
def simulate(request: requests.Simulate, workspace: Workspace) -> Result:
    size = request.count, request.predictors
    return _loaded(simulated(request.alias, *size, request.correlation, request.seed), workspace)


def _loaded(data: Dataset, workspace: Workspace) -> Result:
    workspace.adopt(data)
    doubts = {name: column.doubt for name, column in data.columns.items() if column.doubt}
    for doubt in list(doubts.values())[:_MOST_DOUBTS]:
        workspace.notes.say(f"{doubt.message} {doubt.hint}")
    if others := list(doubts)[_MOST_DOUBTS:]:
        workspace.notes.say(
            f"Also in doubt, and refused until settled: {phrasing.listing(others)}."
        )
    rows = [
        (name, c.kind, 0 if c.is_full else int(c.missing.sum())) for name, c in data.columns.items()
    ]

    def view() -> Iterator[Block]:
        yield Heading(size_of(data))
        lists = {
            label: [written_name(name) for name, its_kind, _ in rows if its_kind == kind]
            for label, kind in (
                ("Numbers", "number"),
                ("Categories", "category"),
                ("Dates", "date"),
            )
        }
        lists["Gaps"] = [f"{written_name(name)} ({gaps:,})" for name, _, gaps in rows if gaps]
        for label, names in lists.items():
            if names:
                yield Facts({f"{label}:": phrasing.listing(names, 30)})

    columns = pd.DataFrame(rows, columns=["name", "type", "missing"])
    return Result({"data": size_table(data), "columns": columns}, view)


@command(
    requests.Use,
    Help(
        "use",
        "Make a data set or a model the current one.",
        "use NAME",
        "Statements work on the current data and the current model unless they name another.",
        "fit tip ~ bill as simple\nfit tip ~ bill + meal\nuse simple\nsummary",
    ),
)
def use(request: requests.Use, workspace: Workspace) -> Result:
    item = workspace.named[request.target.text]
    workspace.use(item)
    what = size_of(item) if isinstance(item, Dataset) else f"{item.name}: {item.formula}"
    return Result(view=lambda: [Paragraph(f"Using {what}.")])


@command(
    requests.List,
    Help("list", "Show the data sets and the models.", "list", example="fit tip ~ bill\nlist"),
)
def list_(request: requests.List, workspace: Workspace) -> Result:
    datasets, models = list(workspace.datasets.values()), list(workspace.all_models.values())
    rows = [model_row(model) | {"data": model.training.name} for model in models]
    tables = {
        "data": size_table(*datasets),
        "models": pd.DataFrame(rows, columns=["name", "formula", "data", "family", "n", "aic"]),
    }
    current = (workspace.current_data, workspace.chosen_model)

    def view() -> Iterator[Block]:
        kinds: list[Sequence[Dataset | FittedModel]] = [datasets, models]
        for (title, table), items in zip(tables.items(), kinds):
            marked = next((place for place, item in enumerate(items) if item in current), None)
            yield (
                Table(table, title.title(), marked=marked)
                if items
                else Paragraph(f"No {title} yet.")
            )

    return Result(tables, view)


@command(
    requests.Undo,
    Help(
        "undo",
        "Take back the last statement that changed anything.",
        "undo",
        f"Each `undo` goes one further back, up to {MOST_UNDONE}. Files that were written stay.",
        "filter bill > 50\nundo",
    ),
)
def undo(request: requests.Undo, workspace: Workspace) -> Result:
    line = f"Took back `{' '.join(workspace.undo().split())}`."
    return Result(view=lambda: [Paragraph(line)])
