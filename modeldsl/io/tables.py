"""From a reader's grid of cells to a data set, saying what was assumed on the way."""

from __future__ import annotations

import itertools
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
from modeldsl.io.grid import GUARD, Grid, Options, line_numbers
from modeldsl.io.shapes import NUMBER, filled
from modeldsl.io.stray_rows import data_rows


def to_dataset(grid: Grid, source: str, options: Options, notes: Notes) -> Dataset:
    names = list(map(_tidy, grid.names))
    shown = replace(grid, names=[name or f"column_{i}" for i, name in enumerate(names, 1)])
    columns, style, assumed = typed_columns(shown, options)
    if len(grid) and grid.lines is not None and not options.every_row:
        kept = np.ones(len(grid), bool)
        if len(names[own := _own_columns(names, columns, grid.left, notes)]) < len(names):
            names, columns = names[own], columns[own]
            kept = ~np.all([column.missing for column in columns], axis=0)
            shown = replace(shown, names=shown.names[own], cells=grid.cells[own]).keep_rows(kept)
            columns = [column.take(kept) for column in columns]
        judged = replace(shown, names=names)
        is_data = data_rows(judged, columns, options.through is not None, notes)
        if not is_data.all() or not kept.all():
            shown = shown.keep_rows(is_data)
            columns, style, assumed = typed_columns(shown, options)
    if not len(shown):
        raise ScriptError(
            f"{source} is empty: it has no rows of data.", "It needs a header, and rows below it."
        )
    _check_lengths(replace(shown, names=grid.names), source, notes)

    places = [i for i, name in enumerate(names) if name or not columns[i].missing.all()]
    labels = None
    if len(places) > 1 and names[places[0]] in ("", "rownames", "row.names", "Unnamed: 0"):
        labels = replace(columns[places.pop(0)], doubt=None)
        labels = None if np.array_equal(labels.values, np.arange(1, len(labels) + 1)) else labels
        assumed += ["row names in the first column"] * (grid.lines is not None)
    if not (named := _named({place: names[place] for place in places}, columns)):
        raise ScriptError(f"{source} is empty: it has no columns.", "It needs a header row.")
    if assumed := grid.assumed + assumed:
        notes.say(f"Read {source} with {phrasing.listing(assumed, 5)}.")

    conventions = {"missing": options.missing, "dates": options.dates, "precedent": style}
    return replace(Dataset.of(source, named, len(shown)), labels=labels, conventions=conventions)


def _tidy(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).strip("\ufeff\u200b").split())
    return re.sub(GUARD, r"\1", name)


def _own_columns(names: Sequence[str], columns: Sequence[Column], left: int, notes: Notes) -> slice:
    """From `left` up to an empty column that has another table, or a box, beyond it."""
    used = [place for place, name in enumerate(names) if name or not columns[place].missing.all()]
    has_left, used, right = any(p < left for p in used), [p for p in used if p >= left], None
    for count in (n for n in range(2, len(used)) if used[n] > used[n - 1] + 1):
        parts = used[:count], used[count:]
        rows = [~np.all([columns[place].missing for place in part], axis=0) for part in parts]
        own, other = (len(np.trim_zeros(is_filled, "b")) for is_filled in rows)
        headers = [{names[place] for place in part} - {""} for part in parts]
        signs = (
            int(own != other and rows[1][:other].all()) + (other < own / 2) + (len(parts[1]) > 1)
        )
        if not headers[1] or not other or headers[0] & headers[1] or signs > 1:
            right = used[count - 1] + 1
            break
    if has_left or right:
        notes.warn(
            "Left out what stands beside the table, past an empty column. To read it too, add "
            "`every row` to `load`; `skip` and `through` then choose its rows."
        )
    return slice(left, right)


def _check_lengths(grid: Grid, source: str, notes: Notes) -> None:
    width, named, short, remarked = len(grid.names), len(filled(grid.names)), [], []
    kept = np.isin(list(grid.ragged), grid.lines if grid.ragged and grid.lines is not None else [])
    for line, row in sorted(itertools.compress(grid.ragged.items(), kept)):
        more, is_spaced = filled(row[width:]), grid.separator == " "
        # A split cell would push a number past the end, and leave no empty cell before it.
        is_remark = (
            is_spaced and grid.usual[:width][-1:] == NUMBER and not re.search(r"\d", "".join(more))
        )
        if (more and is_remark) or (more[1:] and not row[width].strip()):
            remarked.append(line)
        elif more or (is_spaced and 1 < len(row) < named):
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
        seen[name] += 1
        own = f"{name}_{seen[name]}" if name else f"column_{place + 1}"
        own = name if name and seen[name] == 1 else unused_name(own, taken)
        taken.add(own)
        named[own] = columns[place]
        if not name or counts[name] > 1:
            fault = f"is one of {counts[name]} headed `{name}`" if name else "has no header"
            message = f"Column {place + 1} of the file {fault}; for now it is called `{own}`."
            hint = f"Name it with `rename {typeable(own)} to NAME`, or `drop` it."
            named[own] = replace(columns[place], doubt=Doubt("name", message, hint))
    return named
