"""Finds where the table ends, and the rows in it that are no observations.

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
from modeldsl.core.columns import Column, Mask
from modeldsl.core.results import Notes
from modeldsl.io import shapes
from modeldsl.io.grid import NUMBER_GAPS, Grid, line_numbers
from modeldsl.io.shapes import FIGURES, JUDGED_COLUMNS, Judged, filled
from modeldsl.io.totals import Totals

_MARKED = re.compile(
    r"(?i)[*©†]|#.*[a-z] |[-_=`]{3}|(source|note)s?\b|copyright |(quelle|fuente|fonte)s?:"
)
_REMARK = re.compile(
    r"\(.*\)$|\(?\w\) |(?i:confidential)|.*:( |$)|\S+ (.+ )?[a-z]+ .*[a-z)][.!]$|(\S+ +){7}"
)
_TITLE = r"Table \d"
_MOST_NOTES = 1000
_RARE = 20  # a word that is in a column of figures more often is a mark, not a heading


def data_rows(grid: Grid, columns: Sequence[Column], is_bounded: bool, notes: Notes) -> Mask:
    """Which rows are observations. `is_bounded` says that the last row is known."""
    body, is_data, said = _Body(grid, columns[:JUDGED_COLUMNS]), np.ones(len(grid), bool), []

    def leave_out(rows: Iterable[int], kind: str) -> None:
        if found := sorted(rows):
            is_data[found] = False
            example = phrasing.quoted([*body.row(found[0]).filled, "..."][0])
            said.append(f"{line_numbers(body.lines[found])} ({kind}: {example})")

    suspects = body.suspects()
    ends = (row for row in suspects if not is_bounded and body.ends_before(row))
    end = next(ends, len(grid))
    if end < len(grid) and body.blanks[end] <= 0 and body.is_lone(end - 1):  # a title
        end -= 1
    is_data[end:], suspects = False, [row for row in suspects if row < end]
    leave_out(filter(body.is_comment, suspects), "comments")
    repeats = (row for row in suspects if body.row(row).cells == body.names)
    leave_out(repeats if body.names[1:] else (), "the header again")
    foot = body.foot(np.flatnonzero(is_data)[:0:-1][:_MOST_NOTES].tolist())
    is_data[foot] = False
    totals = Totals(body.columns, is_data)
    leave_out(totals.found(), "totals")
    rest = [row for row in range(end, len(grid))[:50] if not body.is_text(row)]
    if all(totals.summarises(row, is_data) for row in rest):
        foot += range(end, len(grid))
    else:
        is_data_row = body.row(rest[0]).has_figures and not body.names_columns(rest[0])
        no_header = " header none" * is_data_row
        notes.warn(
            f"The table ends on line {body.lines[end - 1]}, and what follows, to line "
            f"{body.lines[-1]}, seems to be another. `load` with `skip {body.lines[rest[0]] - 1}"
            f"{no_header}` reads that one, and `through {body.lines[-1]}` reads them as one."
        )
    leave_out(foot, "notes")
    if said:
        kinds = phrasing.listing(said)
        notes.say(f"Left out {kinds}. To keep such rows, add `every row` to `load`.")
    for label in totals.doubted[:3]:
        notes.warn(
            f"The row {phrasing.quoted(label)} is kept as data, though it looks partly like a "
            "summary. `filter` it out if it is one, or `load` with `every row` if it is not."
        )
    return is_data


class _Body:
    def __init__(self, grid: Grid, columns: Sequence[Column]) -> None:
        assert grid.lines is not None
        self.grid, self.columns, self.lines = grid, columns, grid.lines
        self.names = [name.strip() for name in grid.names[: len(columns)]]
        self.is_wordy = not FIGURES & {*grid.usual}
        steps = np.diff(self.lines, prepend=self.lines[0])
        # Some files have a blank after every row.
        self.blanks = steps - (steps[1:].min(initial=2) if len(steps) > 3 else 1)

    def row(self, row: int) -> Judged:
        def text(cells: Column | pa.Array) -> str:
            if not isinstance(cells, Column):
                return cells[row].as_py().strip()
            return "" if np.isnan(cells.values[row]) else cells.text_at(row)

        row = min(row, len(self.grid) - 1)
        return Judged(list(map(text, self.grid.cells[: len(self.columns)])), self.grid.usual)

    def _ragged(self, row: int, step: int = 0) -> Sequence[str]:
        return self.grid.ragged.get(self.lines[row] + step, ())

    def suspects(self) -> list[int]:
        """The rows after a blank, or with a rare word among figures, a `#` or a column's name."""
        odd = self.blanks > 0
        for name, column, usual in itertools.zip_longest(self.names, self.columns, self.grid.usual):
            if column and column.levels is not None:
                levels = pa.array(column.levels, pa.string())
                is_marked = pc.match_substring_regex(levels, f"^(#|// |% |{_TITLE})")
                marks = np.asarray(pc.or_(pc.equal(levels, name), is_marked))
                if usual in FIGURES:
                    is_word = np.asarray(pc.match_substring_regex(levels, r"^\D|[A-Za-z]{2}"))
                    marks = marks | (is_word & (column.level_counts() < _RARE))
                odd |= np.append(marks, False)[column.values]
        return np.flatnonzero(odd).tolist()

    def is_lone(self, row: int) -> bool:
        """Whether it is one piece of text, as a title or a note is."""
        own, ragged, below = self.row(row), self._ragged(row), self._ragged(row, 1)
        is_header = len(ragged) == len(below) > 1 and shapes.NUMBER in shapes.shape(below)
        is_cut = ragged and self.grid.separator in (" ", ",") and not is_header
        is_words = shapes.shape(own.filled)[:1] == shapes.WORD and not own.has_figures
        is_one = is_words and (is_cut or len(own.filled) == 1 < len(own.cells))
        return len(ragged) == 1 or bool(is_one)

    def is_comment(self, row: int) -> bool:
        own = self.row(row)
        if own.cells[0][:1] == "#" and (self._ragged(row) or self.grid.usual[:1] in FIGURES):
            return own.cells[0] not in NUMBER_GAPS
        is_odd = self.is_lone(row) or (bool(own.words) and not own.has_figures)
        return shapes.is_comment(own.cells) and is_odd

    def is_note(self, row: int) -> bool:
        own = self.row(row)
        text = " ".join(filled(self._ragged(row)) or own.filled)
        is_misplaced = bool(own.words) and text.startswith(own.words[0])  # it starts among figures
        if self.is_lone(row):
            is_misplaced &= not re.fullmatch(r"\S*\d\S*", text)  # unless it is a code
            return bool(_MARKED.match(text) or _REMARK.match(text) or is_misplaced)
        is_odd = is_misplaced or self._ragged(row) or ":" in own.cells[0]
        is_keyed = own.words and own.cells[0].endswith(":")
        return bool(is_keyed or (is_odd and _MARKED.match(text)))

    def is_text(self, row: int) -> bool:
        return self.is_lone(row) or self.is_note(row)

    def foot(self, upwards: Sequence[int]) -> list[int]:
        """The last rows that are notes, and any text under a line such as `Notes:`."""
        texts = list(itertools.takewhile(self.is_text, upwards))
        marked = [row for row in texts if _MARKED.match(" ".join(self.row(row).filled))]
        first = min(marked, default=len(self.grid))
        return list(itertools.takewhile(lambda row: row > first or self.is_note(row), texts))

    def names_columns(self, row: int) -> bool:
        own = self.row(row)
        is_named = len(own.filled) > 1 and own.could_name(self.row(row + 1), may_be_scale=False)
        if self.is_wordy:  # a header has words of its own, where other rows share theirs
            shared = [c.values for c in self.columns if 2 * len(c.levels or c) < len(c)]
            is_named = len(shared) > 1 and all(np.sum(v == v[row]) == 1 for v in shared)
        return is_named or own.cells == self.names

    def ends_before(self, row: int) -> bool:
        """Whether this row starts what is below the table."""
        own = self.row(row)
        blanks = self.blanks[row] - "".join(self.row(row - 1).cells).count("\n") if row else 0
        if self.is_comment(row):  # after two blank lines it is a title, as gnuplot has it
            return blanks > 1
        if blanks > 0 and (self.is_lone(row) or self.names_columns(row) or self._is_unlike(row)):
            return True
        if row < 2 or row + 1 == len(self.grid):
            return False
        # With no blank before it, a header must have a title, or words that no observation would.
        if self.is_lone(row) and re.match(_TITLE, own.filled[0]):
            return True
        is_under_text = self.is_lone(row - 1) or self.is_comment(row - 1)
        is_titled = is_under_text and (len(own.words) > 1 or own.cells == self.names)
        words = set(own.words)
        are_names = own.is_heading or words & {*self.names} or len(words) == len(own.cells)
        is_new = are_names and own.cells != self.names
        is_header = self.names_columns(row) and self.row(row + 1).has_figures
        return bool(is_header and (is_titled or is_new))

    def _is_unlike(self, row: int) -> bool:
        """Whether the rows from here to the next heading fill other columns than those above."""
        own, above = self.row(row), [column.take(slice(row)) for column in self.columns]
        emptied = {i for i, c in enumerate(above) if not own.cells[i] and not c.missing.any()}
        for later in range(row + 1, len(self.grid)):
            if not emptied or self.is_lone(later) or self.names_columns(later):
                break
            emptied -= {place for place, cell in enumerate(self.row(later).cells) if cell}
        width = max((place + 1 for place, name in enumerate(self.names) if name), default=0)
        rows = (self._ragged(row) or own.cells, self._ragged(row, 1) or self.row(row + 1).cells)
        is_wider = all(filled(cells[width:][:1]) for cells in rows) and width < JUDGED_COLUMNS
        is_wider = is_wider and all(column.missing.all() for column in above[width:][:1])
        return row > 1 and (bool(emptied) or is_wider)
