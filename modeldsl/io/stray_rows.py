"""Judges the rows under the header against the table's shape, and finds where the table ends.

Whole columns point out the few rows that differ; only those are looked at cell by cell. A row that
could be data is kept.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Mask, Positions
from modeldsl.core.results import Notes
from modeldsl.io import shapes
from modeldsl.io.grid import NUMBER_GAPS, Grid, line_numbers
from modeldsl.io.shapes import FIGURES, JUDGED_COLUMNS, filled
from modeldsl.io.totals import Totals

_MARKED = re.compile(r"(?i)[*©†]|#.*[a-z] |[-_=`]{3}|(source|note)s?\b|(quelle|fuente|fonte)s?:")
_REMARK = re.compile(
    r"\(.*\)$|(?i:confidential)|.*:( |$)|\S+ (.+ )?[a-z]+ .*[a-z)][.!]$|(\S+ +){7}"
)
_RARE = 20  # a word that is in a column of figures more often is a mark, not a heading


def data_rows(grid: Grid, columns: Sequence[Column], is_bounded: bool, notes: Notes) -> Mask:
    """Which rows are observations. `is_bounded` says that the last row is known."""
    body, is_data = _Body(grid, columns[:JUDGED_COLUMNS]), np.ones(len(grid), bool)
    said, end = [], len(grid)

    def leave_out(rows: Iterable[int], kind: str) -> None:
        if found := sorted(rows):
            is_data[found] = False
            example = phrasing.quoted(filled([*body.cells(found[0]), "..."])[0])
            said.append(f"{line_numbers(body.lines[found])} ({kind}: {example})")

    suspects = body.suspects()
    comments = {row for row in suspects if body.is_comment(row)}
    for row in () if is_bounded else (row for row in suspects if row not in comments):
        if (end := body.end_at(row)) < len(grid):
            break
    is_data[end:] = False
    leave_out((row for row in comments if row < end), "comments")
    repeats = (row for row in suspects if row < end and body.cells(row) == body.names)
    leave_out(repeats if body.names[1:] else (), "the header again")
    foot = list(itertools.takewhile(body.is_note, np.flatnonzero(is_data)[:0:-1]))
    is_data[foot] = False
    totals = Totals(body.columns, is_data)
    leave_out(totals.found(), "totals")
    rest = [
        row for row in range(end, len(grid))[:50] if not (body.is_lone(row) or body.is_note(row))
    ]
    if all(totals.summarises(row, is_data) for row in rest):
        foot += range(end, len(grid))
    else:
        no_header = " header none" * (body.has_figures(rest[0]) and not body.is_heading(rest[0]))
        notes.warn(
            f"The table ends on line {body.lines[end - 1]}, and what follows, to line "
            f"{body.lines[-1]}, seems to be another. `load` with `skip {body.lines[rest[0]] - 1}"
            f"{no_header}` reads that one, and `through {body.lines[-1]}` reads them as one."
        )
    leave_out(foot, "notes")
    if said:
        kinds = phrasing.listing(said)
        notes.say(f"Left out {kinds}. To keep such rows, add `every row` to `load`.")
    for label in totals.doubted():
        notes.warn(
            f"The row {phrasing.quoted(label)} is kept as data, though it looks partly like a "
            "total. `filter` it out if it is no observation, or `load` with `every row` if it is."
        )
    return is_data


class _Body:
    def __init__(self, grid: Grid, columns: Sequence[Column]) -> None:
        assert grid.lines is not None
        self.grid, self.columns, self.lines = grid, columns, grid.lines
        self.names = [name.strip() for name in grid.names[: len(columns)]]
        self.usual = grid.usual[: len(columns)]
        self.steps: Positions = np.diff(self.lines, prepend=self.lines[0])
        self.spacing = self.steps[1:].min(initial=2)  # some files have a blank after every row

    def cells(self, row: int) -> list[str]:
        def text(cells: Column | pa.Array) -> str:
            if not isinstance(cells, Column):
                return cells[row].as_py().strip()
            return "" if np.isnan(cells.values[row]) else cells.text_at(row)

        return list(map(text, self.grid.cells[: len(self.columns)]))

    def suspects(self) -> list[int]:
        """The rows after a blank, or with a rare word among figures, a `#` or a column's name."""
        odd = self.steps > (self.spacing if len(self.steps) > 2 else 1)
        for place, (name, column) in enumerate(zip(self.names, self.columns)):
            if column.levels is not None:
                levels = pa.array(column.levels, pa.string())
                marks = np.asarray(
                    pc.or_(pc.equal(levels, name), pc.match_substring_regex(levels, "^(#|// |% )"))
                )
                if self.usual[place : place + 1] in (*FIGURES,):
                    is_word = np.asarray(pc.match_substring_regex(levels, r"^\D|[A-Za-z]{2}"))
                    marks = marks | (is_word & (column.level_counts() < _RARE))
                odd |= np.append(marks, False)[column.values]
        return np.flatnonzero(odd).tolist()

    def is_parted(self, row: int) -> bool:
        """Whether a blank row comes before it."""
        spacing = self.spacing if len(self.steps) > 3 else 1
        return self.steps[row] > spacing and self.steps[row] > spacing + "".join(
            self.cells(row - 1)
        ).count("\n")

    def has_figures(self, row: int) -> bool:
        fitting, words = shapes.sorted_cells(self.cells(row), self.usual)
        return bool({*shapes.shape(fitting)} & {*FIGURES}) and len(fitting) >= len(words)

    def is_lone(self, row: int) -> bool:
        """Whether it is one piece of text, as a title or a note is."""
        cells, ragged = self.cells(row), self.grid.ragged.get(self.lines[row], ())
        is_one = len(filled(cells)) == 1 < len(cells) or (
            ragged and self.grid.separator in (" ", ",")
        )
        is_text = shapes.shape(filled(cells))[:1] == shapes.WORD and not self.has_figures(row)
        return len(ragged) == 1 or bool(is_one and is_text and not self._heads_figures(row))

    def _heads_figures(self, row: int) -> bool:
        """Whether a row of another length is the header of a like row below."""
        own, below = (self.grid.ragged.get(self.lines[row] + step, ()) for step in (0, 1))
        return len(own) == len(below) > 1 and shapes.NUMBER in shapes.shape(below)

    def is_heading(self, row: int) -> bool:
        cells, below = self.cells(row), self.cells(min(row + 1, len(self.grid) - 1))
        is_named = len(filled(cells)) > 1 and shapes.could_name(cells, self.usual, below)
        return is_named or cells == self.names

    def is_comment(self, row: int) -> bool:
        cells = self.cells(row)
        is_odd = self.lines[row] in self.grid.ragged or self.usual[:1] in (*FIGURES,)
        is_marked = cells[0][:1] == "#" and cells[0] not in NUMBER_GAPS
        return (is_marked and is_odd) or (shapes.is_comment(cells) and self.is_lone(row))

    def is_note(self, row: int) -> bool:
        text = " ".join(filled(self.grid.ragged.get(self.lines[row]) or self.cells(row)))
        words = shapes.sorted_cells(self.cells(row), self.usual)[1]
        is_misplaced = bool(words) and text.startswith(words[0])  # it starts among figures
        if self.is_lone(row):
            is_code = re.fullmatch(r"\S*\d\S*", text)
            return bool(
                _MARKED.match(text) or _REMARK.match(text) or (is_misplaced and not is_code)
            )
        is_odd = is_misplaced or self.lines[row] in self.grid.ragged or ":" in self.cells(row)[0]
        return is_odd and bool(_MARKED.match(text))

    def end_at(self, row: int) -> int:
        """Where the table ends, if this row shows it; or else the count of rows."""
        last, is_parted = len(self.grid), row > 0 and self.is_parted(row)
        if is_parted and (self.is_lone(row) or self.is_heading(row) or self._narrows(row)):
            return row
        if row < 2 or row + 1 == last or not self.is_heading(row) or not self.has_figures(row + 1):
            return last
        # With no blank before it, a header must have a title, or words that no observation would.
        words = set(shapes.sorted_cells(self.cells(row), self.usual)[1])
        if self.is_lone(row - 1) and (len(words) > 1 or words & {*self.names}):
            return row - 1
        is_new = self.cells(row) != self.names and not any(re.search(r"\d", word) for word in words)
        return row if is_new and (len(words) > 2 or words & {*self.names}) else last

    def _narrows(self, row: int) -> bool:
        """Whether the rows from here to the next heading leave empty a column that was full."""
        empty = [place for place, cell in enumerate(self.cells(row)) if not cell]
        full = {place for place in empty if not self.columns[place].take(slice(row)).missing.any()}
        for later in range(row + 1, len(self.grid)):
            if not full or self.is_lone(later) or self.is_heading(later):
                break
            full -= {place for place, cell in enumerate(self.cells(later)) if cell}
        return bool(full) and row > 1
