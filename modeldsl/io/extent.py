"""Finds where the table ends, below and to the right, and the rows in it that are no observations.

The rows' roles spell a word, with a space for a blank row: `dddd lhddd` is a table, a title, a
heading and another table. Whole columns point out the few odd rows; all the others are data.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Mask, Positions
from modeldsl.core.results import Notes
from modeldsl.io.grid import Cells, Grid, Options, line_numbers, rows_matching
from modeldsl.io.roles import (
    COMMENT,
    DATA,
    EMPTY,
    FIGURES,
    JUDGED_COLUMNS,
    LABEL,
    NOTE,
    NUMBER,
    SURE_HEADING,
    TITLE,
    WORD,
    Row,
    filled,
    has_figures,
    kind,
    shape,
)
from modeldsl.io.summaries import Summaries

_AGAIN, _UNLIKE = "r", "u"  # two more roles: the header repeated, and data that is not the table's
_FOOT = re.compile(r"(n|#+l)[ln# ]*$")  # a note or a rule, and nothing but text below it
_END = re.compile(
    r"(n[ln#]*)? +#*[lnhHru]"  # any notes and a blank row, then a title, a heading or unlike data
    r"|  #"  # two blank rows and a comment, as gnuplot parts its tables
    r"|[ln#]+[hHr]"  # a title over a heading
    r"|H(?=.)"  # a heading that could not be an observation, over something
    f"|{_FOOT.pattern}"
)
_MOST_NOTES = 1000
_RARE = 20  # a word that is in a column of figures more often is a mark, not a heading


def own_columns(grid: Grid, columns: Sequence[Column], options: Options, notes: Notes) -> Grid:
    """Up to an empty column, if what is past it has no names of its own or is of another length."""
    every = [p for p, name in enumerate(grid.names) if name or not columns[p].missing.all()]
    first = len(grid.page.kinds) - len(grid.page.kinds.lstrip())  # a box to the left has no kinds
    left = max((b for a, b in itertools.pairwise(every) if a + 1 < b <= first), default=0)
    used = [place for place in every if place >= left]

    def extent(places: Sequence[int]) -> tuple[Mask, int, set[str]]:
        rows = ~np.all([columns[place].missing for place in places], axis=0)
        names = {grid.names[p] for p in places if kind(grid.names[p]) not in (EMPTY, NUMBER)}
        return rows, len(np.trim_zeros(rows, "b")), names

    for count in (n for n in range(2, len(used)) if used[n] > used[n - 1] + 1):
        (_, own, names), (beside, other, others) = extent(used[:count]), extent(used[count:])
        signs = own != other and beside[:other].all(), other < own / 2, len(used) > count + 1
        if not others or not other or names & others or sum(signs) > 1:
            del used[count:]
            break
    if used == every:
        return grid
    notes.warn(
        "Left out what stands beside the table, past an empty column. To read it too, add "
        "`every row` to `load`; `skip` and `through` then choose its rows."
    )
    part = slice(left, used[-1] + 1)
    page = replace(grid.page, kinds=grid.page.kinds[part], ragged={})
    narrower = replace(grid, names=grid.names[part], cells=grid.cells[part], page=page)
    return narrower.keep_rows(extent(used)[0])


def own_rows(grid: Grid, columns: Sequence[Column], options: Options, notes: Notes) -> Grid:
    """Down to the table's end, without comments, repeated headers and summaries."""
    columns, lines, every = columns[:JUDGED_COLUMNS], grid.page.lines, np.arange(len(grid))
    roles = np.full(len(grid), DATA, "S1")
    foot = itertools.takewhile(lambda row: _row(grid, row).role != DATA, every[:-_MOST_NOTES:-1])
    for row in {*(odd := _odd_rows(grid, columns)), *foot}:
        roles[row] = _role(grid, columns, row)
    end = len(grid)
    if (roles != DATA.encode()).any():
        word = np.insert(roles, every.repeat(grid.page.blanks), b" ").tobytes().decode()
        if found := (_FOOT if options.through else _END).search(word, 1):
            end = len(word[: found.start()].replace(" ", ""))
    reasons = {"comments": COMMENT, "the header again": _AGAIN}
    left_out = {why: every[:end][roles[:end] == role.encode()] for why, role in reasons.items()}
    is_data = every < end
    is_data[np.concatenate(list(left_out.values()))] = False
    summaries = Summaries(columns, is_data)
    left_out["totals"], doubted = summaries.take_out()
    below = [row for row in every[end:][:50] if _row(grid, row).role not in (LABEL, NOTE, COMMENT)]
    other = [row for row in below if not summaries.is_summary(row, every[is_data])]
    if other[1:] or any(_row(grid, row).role == DATA for row in other):
        no_header = " header none" * bool(_row(grid, other[0]).figures)
        notes.warn(
            f"The table ends on line {lines[end - 1]}, and what follows, to line {lines[-1]}, "
            f"seems to be another. `load` with `skip {lines[other[0]] - 1}{no_header}` reads that "
            f"one, and `through {lines[-1]}` reads them as one."
        )
    else:
        left_out["notes"] = every[end:]
    if said := [
        f"{line_numbers(lines[rows])} ({why}: {_words(grid, rows[0])})"
        for why, rows in left_out.items()
        if len(rows)
    ]:
        notes.say(
            f"Left out {phrasing.listing(said)}. To keep such rows, add `every row` to `load`."
        )
    _warn_of_hashes(grid, odd[is_data[odd]], notes)
    for label in dict.fromkeys(_words(grid, row) for row in doubted[:3]):
        notes.warn(
            f"The row {label} is kept as data, though it looks partly like a summary. `filter` it "
            "out if it is one, or `load` with `every row` if it is not."
        )
    return grid if is_data.all() else grid.keep_rows(is_data)


def _warn_of_hashes(grid: Grid, rows: Positions, notes: Notes) -> None:
    """A few rows with figures that start with `#` may be data, or may be commented out."""
    firsts = ((row, _row(grid, row).cells[0]) for row in rows[: 5 * _RARE])
    hashed = [row for row, cell in firsts if cell[:1] == "#" and kind(cell) == WORD]
    if 0 < len(hashed) < min(_RARE, len(grid) / 3):
        notes.warn(
            f"Kept {line_numbers(grid.page.lines[hashed])} as data, though a `#` may mark a "
            "comment. If it does, `filter` such rows out."
        )


def _odd_rows(grid: Grid, columns: Sequence[Column]) -> Positions:
    """Those after a blank, with a mark, a name or a rare word among figures; and their titles."""
    odd = grid.page.blanks > 0
    for name, column, usual in zip(grid.names, columns, grid.page.kinds):
        if column.levels is not None:
            marked = rows_matching(column, rf"^(#|// |% |[-=_`]{{3}}|{TITLE}|{re.escape(name)}$)")
            if usual in FIGURES:
                is_rare = np.append(column.level_counts() < _RARE, False)[column.values]
                marked |= is_rare & rows_matching(column, r"^\pL|\pL\pL")
            odd |= marked
    return np.flatnonzero(odd | np.append(odd[1:], False))


def _role(grid: Grid, columns: Sequence[Column], place: int) -> str:
    row, names = _row(grid, place), filled(grid.names[:JUDGED_COLUMNS])
    if names[1:] and row.filled == names:
        return _AGAIN
    if row.role == NOTE and re.match(TITLE, row.filled[0]):
        return SURE_HEADING
    is_after_blank = row.role == DATA and grid.page.blanks[place]
    return _UNLIKE if is_after_blank and _is_unlike(grid, columns, place) else row.role


def _is_unlike(grid: Grid, columns: Sequence[Column], place: int) -> bool:
    """Whether the rows from here have names, empty a column that was always filled, or add one."""
    row, named = _row(grid, place), len(filled(grid.names[:JUDGED_COLUMNS]))
    if not has_figures(row.kinds):  # a header has words of its own, where data shares them
        return named > 1 and all((c.values == c.values[place]).sum() == 1 for c in columns)
    if not row.figures and WORD in shape(row.names) and not row.is_excused:
        return True
    if len(row.filled) == len(row.cells) == named:
        return False
    later = (_row(grid, each) for each in range(place, len(grid))[:_RARE])
    rows = itertools.takewhile(lambda each: each.role == DATA, later)
    shapes, edge = [r.shape.ljust(len(columns)) for r in rows], max(len(row.kinds.rstrip()), named)
    emptied = (column for column, *kinds in zip(columns, *shapes) if {*kinds} == {EMPTY})
    is_wider = len(shapes) > 1 and all(each[edge:].strip() for each in shapes)
    return is_wider or any(not column.missing[:place].any() for column in emptied)


def _row(grid: Grid, row: int) -> Row:
    def text(cells: Cells) -> str:
        if not isinstance(cells, Column):
            return cells[row].as_py()
        return "" if np.isnan(cells.values[row]) else cells.text_at(row)

    ragged = grid.page.ragged.get(grid.page.lines[row])
    return Row(ragged or list(map(text, grid.cells[:JUDGED_COLUMNS])), grid.page.kinds)


def _words(grid: Grid, row: int) -> str:
    cells = _row(grid, row).filled
    return phrasing.quoted(" ".join([cell for cell in cells if kind(cell) == WORD] or cells))
