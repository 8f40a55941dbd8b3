"""From a reader's grid of cells to a data set, saying what was assumed on the way."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.io import header
from modeldsl.io.column_types import typed_columns
from modeldsl.io.grid import Grid, Options
from modeldsl.io.stray_rows import Strays, stray_rows


def to_dataset(grid: Grid, source: str, options: Options, notes: Notes) -> Dataset:
    if not len(grid):
        raise ScriptError(
            f"{source} is empty: it has no rows of data.", "It needs a header, and rows below it."
        )
    names = [header.tidy_name(name) for name in grid.names]
    shown = replace(grid, names=[name or f"column_{i}" for i, name in enumerate(names, 1)])
    columns, style, assumed = typed_columns(shown, options)
    strays = stray_rows(names, columns) if grid.by_hand and not options.every_row else Strays()
    if strays.sure:
        kinds = phrasing.listing(dict.fromkeys(kind for _, kind in sorted(strays.sure.items())), 5)
        notes.say(f"Left out {kinds}. To keep such rows, add `every row` to `load`.")
        shown = shown.keep_rows(~np.isin(np.arange(len(grid)), list(strays.sure)))
        columns, style, assumed = typed_columns(shown, options)
    for label in strays.doubted:
        notes.warn(
            f"The row {phrasing.quoted(label)} is kept as data, though it looks partly like a "
            "total. `filter` it out if it is no observation, or `load` with `every row` if it is."
        )

    places = [i for i, name in enumerate(names) if name or not columns[i].missing.all()]
    labels = None
    if len(places) > 1 and header.labels_rows(names[places[0]]):
        labels = replace(columns[places.pop(0)], doubt=None)
        labels = None if np.array_equal(labels.values, np.arange(1, len(labels) + 1)) else labels
        if grid.by_hand:
            assumed.append("row names in the first column")
    doubts = header.usable_names([names[i] for i in places], [i + 1 for i in places])
    named = {
        name: replace(columns[place], doubt=doubt) if doubt else columns[place]
        for (name, doubt), place in zip(doubts.items(), places)
    }
    if not named:
        raise ScriptError(f"{source} is empty: it has no columns.", "It needs a header row.")
    if assumed := grid.assumed + assumed:
        notes.say(f"Read {source} with {phrasing.listing(assumed, 5)}.")

    conventions = {"missing": options.missing, "dates": options.dates, "precedent": style}
    return replace(Dataset.of(source, named, len(shown)), labels=labels, conventions=conventions)
