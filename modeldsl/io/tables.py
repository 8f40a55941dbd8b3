"""From a reader's grid of cells to a data set, saying what was assumed on the way."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Doubt
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.data.names import typeable, unused_name
from modeldsl.io import separators
from modeldsl.io.column_types import typed_columns
from modeldsl.io.extent import own_columns, own_rows
from modeldsl.io.grid import GUARD, Grid, Options, line_numbers
from modeldsl.io.roles import FIGURES, filled


def to_dataset(grid: Grid, source: str, options: Options, notes: Notes) -> Dataset:
    grid = replace(grid, names=list(map(_tidy, grid.names)))
    columns, style, assumed = typed_columns(grid, options)
    for own_part in (own_columns, own_rows) if grid.page and not options.every_row else ():
        if len(grid) and (part := own_part(grid, columns, options, notes)) is not grid:
            grid, (columns, style, assumed) = part, typed_columns(part, options)
    if not len(grid):
        raise ScriptError(
            f"{source} is empty: it has no rows of data.", "It needs a header, and rows below it."
        )
    if grid.page and grid.page.ragged:
        _check_lengths(grid, source, notes)
    names = grid.names
    places = [i for i, name in enumerate(names) if name or not columns[i].missing.all()]
    labels = None
    if len(places) > 1 and names[places[0]] in ("", "rownames", "row.names", "Unnamed: 0"):
        labels = replace(columns[places.pop(0)], doubt=None)
        labels = None if np.array_equal(labels.values, np.arange(1, len(labels) + 1)) else labels
        assumed += ["row names in the first column"] * bool(grid.page)
    if not (named := _named({place: names[place] for place in places}, columns)):
        raise ScriptError(f"{source} is empty: it has no columns.", "It needs a header row.")
    if assumed := grid.assumed + assumed:
        notes.say(f"Read {source} with {phrasing.listing(assumed, 5)}.")

    conventions = {"missing": options.missing, "dates": options.dates, "precedent": style}
    return replace(Dataset.of(source, named, len(grid)), labels=labels, conventions=conventions)


def _tidy(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).strip("\ufeff\u200b").split())
    return re.sub(GUARD, r"\1", name) if name[:1] == "'" else name


def _check_lengths(grid: Grid, source: str, notes: Notes) -> None:
    """A cell too many is refused, unless it is a remark. A row that ends early gets gaps."""
    page, is_spaced, short, remarked = grid.page, grid.separator == " ", [], []
    for line in np.intersect1d(list(page.ragged), page.lines):
        row, width = page.ragged[line], len(grid.names)
        more = filled(row[width:])
        # A split cell would push a number past the end, and leave no empty cell before it.
        is_remark = is_spaced and page.kinds[-1] in FIGURES and not re.search(r"\d", "".join(more))
        if (more and is_remark) or (more[1:] and not row[width].strip()):
            remarked.append(line)
        elif more or (is_spaced and 1 < len(row) < len(filled(grid.names))):
            mark = separators.NAMES.get(grid.separator or "", grid.separator)
            raise ScriptError(
                f"Line {line} of {source} has {phrasing.count(len(row), 'cell')}, but the header "
                f"has {width}.",
                f"Put quotes around any cell that holds {mark}. If the layout was misread, say how "
                "it is with `separator`, `skip` or `through`.",
            )
        elif len(row) > 1 and filled(grid.names[len(row) :]):
            short.append(line)
    if remarked:
        notes.warn(f"Left out what follows the last column on {line_numbers(remarked)}.")
    if short:
        ended = f"In {source}, {line_numbers(short)} ended early."
        notes.warn(f"{ended} The last cells are taken to be missing.")


def _named(names: dict[int, str], columns: Sequence[Column]) -> dict[str, Column]:
    """The columns under distinct names, with a doubt on each name that had to be made up."""
    counts, named = Counter(names.values()), dict[str, Column]()
    taken, seen = set(counts), Counter[str]()
    for place, name in names.items():
        if name and counts[name] == 1:
            named[name] = columns[place]
            continue
        seen[name] += 1
        own = f"{name}_{seen[name]}" if name else f"column_{place + 1}"
        taken.add(own := name if name and seen[name] == 1 else unused_name(own, taken))
        fault = f"is one of {counts[name]} headed `{name}`" if name else "has no header"
        message = f"Column {place + 1} of the file {fault}; for now it is called `{own}`."
        hint = f"Name it with `rename {typeable(own)} to NAME`, or `drop` it."
        named[own] = replace(columns[place], doubt=Doubt("name", message, hint))
    return named
