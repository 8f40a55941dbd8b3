"""Finds where the table starts among a file's first rows.

Height,60        a box: a single row, or a few pairs such as this
year,rain,sun    the header: of the nearest rows with names over the figures, the fullest
,mm,hours        more header: every row down to the last that could not be an observation
1901,1.0,0.4     the body: the first run of like rows that is no box
"""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.numerals import as_float
from modeldsl.core.results import Notes
from modeldsl.io import roles
from modeldsl.io.grid import Options, Page, line_numbers
from modeldsl.io.roles import COMMENT, DATA, EMPTY, NOTE, WORD, Row, filled, has_figures, shape

SEARCHED_ROWS = 400
_JUDGED_CELLS = 2000
_MOST_HEADER_ROWS = 8
_FEW, _VOTERS = 4, 20  # rows
# It takes few words to show that a column is not for figures, and few years that they are no names.
_VOTES = {EMPTY: 0, WORD: 2, roles.NUMBER: 1, roles.DATE: 1, roles.YEAR: 2}


def table_start(
    every: Iterable[list[str]], page: Page, source: str, options: Options, notes: Notes
) -> tuple[list[str], int, str]:
    """Of the rows that are not blank: the names, the first row of data, and the columns' kinds."""
    whole, lines, count = [], page.lines, 0
    for cells in every:
        whole.append(cells)
        if (count := count + len(filled(cells[:80])) * (cells[0][:1] != "#")) > _JUDGED_CELLS:
            break
    if not whole:
        raise ScriptError(f"{source} is empty.", "It needs a header row, and data below it.")
    shapes = _shapes(whole)
    body, boxes = _body(shapes, page)
    kinds = _kinds(shapes, body, page)
    rows = [Row(cells, kinds) for cells in whole[: body.start + 2 * _MOST_HEADER_ROWS]]
    start = next((place for place in body[:_FEW] if rows[place].figures), body.start)

    if options.skip is not None:
        top: int | None = 0
    elif has_figures(kinds):
        top = _header(rows[: start + 2], start, page, options.separator == " ")
    else:
        top = _header_of_words(rows, whole)
    if top is None or options.no_header:
        start = start if top is None else top + (rows[top].role == COMMENT)
        for place in reversed(range(start)):  # rows with gaps may have parted the run from others
            if rows[place].role not in (DATA, roles.LABEL) or len(whole[place]) != len(
                whole[start]
            ):
                break
            start = place if rows[place].role == DATA else start
        width = max(map(len, whole[start : start + 3]), default=0)
        top, names = start, [f"column_{place + 1}" for place in range(width)]
        if not options.no_header:
            notes.warn(
                f"{source} starts with data, not a header, so its columns are called column_1, "
                f"column_2 and so on. `rename` them, or add `skip {lines[start] - 1}` if that row "
                "is the header, or else `header none`."
            )
    else:
        names = [re.sub(r"^# (?!of )", "", whole[top][0]), *whole[top][1:]]  # as NumPy writes it
        start = top + 1 + (not options.every_row and _more_header(rows[top + 1 : len(whole) - 1]))
        is_plausible = any(as_float(name) % 1 > 0 for name in names) or names == ["0", "1"]
        if options.skip != 0 and (is_plausible or shape(rows[top].names) == roles.YEAR):
            notes.warn(
                f"Line {lines[top]} is taken for the header. If it is data, add `header none`."
            )
    if top:
        above = f"Left out {line_numbers(range(lines[0], lines[top - 1] + 1))} of {source}"
        if ends := [lines[box[-1]] for box in boxes if box.stop <= top]:
            notes.warn(f"{above}. If the table is among them, add `through {ends[0]}` to `load`.")
        else:
            notes.say(f"{above}: {phrasing.count(top, 'title row')}.")
    if start > top + 1:
        words = phrasing.listing(dict.fromkeys(rows[start - 1].filled), 3)
        last = rows[start - 1]
        could_be_data = last.labels and not last.has_units and 0 < len(last.names) <= _FEW
        (notes.warn if could_be_data else notes.say)(
            f"Left out {line_numbers(lines[top + 1 : start])} of {source}, as units or more "
            f"header ({words}). To keep such rows, add `every row` to `load`; to choose another "
            "header, `skip`."
        )
    return names, start, kinds


def _shapes(rows: Sequence[list[str]]) -> list[str]:
    """Only one block between empty columns has a say: the first with figures that is not short."""

    def is_comment(cells: list[str]) -> bool:  # as #ff0000 is not
        return cells[0][:1] == "#" and (cells[0][1:2] in " #" or len(cells) != len(rows[-1]))

    shapes = ["" if is_comment(cells) else shape(cells) for cells in rows]
    columns = map("".join, itertools.zip_longest(*shapes, fillvalue=EMPTY))
    used = "".join("9" if has_figures(each) else "a" if each.strip() else " " for each in columns)
    blocks = [found.span() for found in re.finditer("(9 )?[a ]*9[a9]*", used)] or [(0, len(used))]
    heights = [sum(bool(each[left:right].strip()) for each in shapes) for left, right in blocks]
    enough = min(max(heights) // 2 + 1, 2 * _FEW, max(heights))
    left, right = next(block for block, height in zip(blocks, heights) if height >= enough)
    return [(EMPTY * left + each[left:right]).ljust(len(each))[: len(each)] for each in shapes]


def _body(shapes: Sequence[str], page: Page) -> tuple[range, list[range]]:
    """The first run that is no box, or else the longest; and the runs that are large for a box."""
    keys = list(zip(map(len, shapes), map(has_figures, shapes), np.cumsum(page.blanks)))
    groups = (list(run) for _, run in itertools.groupby(range(len(keys)), keys.__getitem__))
    runs = [range(run[0], run[-1] + 1) for run in groups]
    held = {run: max((shapes[row].replace(EMPTY, "") for row in run[-2:]), key=len) for run in runs}
    large = [run for run in runs if len(run) >= _FEW and len(held[run]) > 1]

    def is_table(run: range) -> bool:
        is_pairs = len(held[run]) <= 2 and held[run][:1] == WORD
        if not has_figures(held[run]):  # words are titles or headings, unless they stand apart
            return run in large and not is_pairs and any(page.blanks[run.stop :][:1])
        is_headed = run.start > 0 and shapes[run.start - 1].count(WORD) >= len(held[run])
        return len(run) >= (2 if not is_pairs else _FEW if is_headed else 8 * _FEW)

    def size(run: range) -> int:  # one row with figures outweighs its titles
        return (len(run) + 2 * has_figures(held[run])) * min(len(held[run]), 2)

    return next(filter(is_table, runs), max(runs, key=size)), large


def _kinds(shapes: Sequence[str], body: range, page: Page) -> str:
    """A short run may be chance, so the rows that follow it without a blank vote too."""
    later = range(body.stop, min(body.start + _VOTERS, len(shapes)))
    near = itertools.takewhile(lambda row: not page.blanks[row], later)
    voters = (shapes[row] for row in (*body[len(body) > 2 :], *near))  # the first may be a header
    columns = zip(*(each for each in voters if len(each) == len(shapes[body.start])))
    votes = map(Counter, columns)
    return "".join(max(_VOTES, key=lambda k: _VOTES[k] * each[k]) for each in votes) or WORD


def _header(rows: Sequence[Row], start: int, page: Page, is_spaced: bool) -> int | None:
    """The position of the header, if any row above the figures could be one."""
    kinds, ranks, is_sure = rows[0].kinds, dict[int, tuple[int, bool, int]](), False
    corner = len(kinds) - len(kinds.lstrip())
    for place, row in reversed(list(enumerate(rows[:start]))):
        if (ranks and page.blanks[place + 1]) or (is_sure and row.figures):
            break
        if row.figures:  # under data, a row of years is data too
            ranks = {p: rank for p, rank in ranks.items() if WORD in shape(rows[p].names)}
        lacks_corner = not row.shape[corner : corner + 1].strip()  # row names need no name
        named = sum(own != EMPTY != its for own, its in zip(row.shape, kinds)) + lacks_corner
        # Spaces cut a sentence into any number of cells. Only the last comment may be a header.
        is_last = all(each.has_units for each in rows[place + 1 : start])
        is_cut = len(row.cells) > len(kinds) and (is_spaced or len(kinds) == 1)
        is_cut |= row.role == COMMENT and (not is_last or len(row.cells) != len(kinds))
        is_full = 2 * named > len(kinds.replace(EMPTY, ""))
        is_named = len(row.names) >= len(row.figures) and (row.names or lacks_corner)
        if is_named and is_full and not is_cut:
            is_prose = row.role in (NOTE, COMMENT) or any(c[:1] == " " for c in row.cells[1:])
            is_prose |= len(kinds) == 1 and " " in row.cells[0]
            # The first, as in a survey; but with spaces, a title too may have the right length.
            is_later = is_spaced and shape(row.names).count(WORD) > 1 and not row.has_units
            ranks[place] = named, not is_prose, place if is_later else -place
            is_sure |= row.cannot_be_data and not row.has_units
    if not ranks and [*map(_is_scale, rows[start:])] == [True, False]:
        return start
    return max(ranks, key=ranks.__getitem__, default=None)


def _is_scale(row: Row) -> bool:
    """Whether its figures rise evenly, as a header's may: 400, 402, 404, or pandas' 0, 1."""
    steps = set(np.diff(list(map(as_float, row.figures))).round(6))
    is_long = len(row.figures) + bool(row.labels) > 3
    return len(steps) == 1 and min(steps) > 0 and (is_long or row.figures[:2] == ["0", "1"])


def _header_of_words(rows: Sequence[Row], whole: Sequence[list[str]]) -> int | None:
    """The first row that is about as full as the rest, unless its words recur in their columns."""
    width = len(rows[0].kinds.strip())
    least = width - (width > 2)
    top = next(
        (p for p, r in enumerate(rows) if r.role not in (NOTE, COMMENT) and len(r.filled) >= least),
        0,
    )
    others = zip(*(cells for cells in whole[top:] if cells != whole[top] and len(cells) >= width))
    again = sum(name in cells for name, cells in zip(filled(whole[top]), others))
    return None if again > max(width / 2, 1) else top


def _more_header(rows: Sequence[Row]) -> int:
    """How many of the rows under the header belong to it. Past one with figures, only units do."""
    found, with_figures = 0, 0
    for count, row in enumerate(rows[:_MOST_HEADER_ROWS], 1):
        if row.cannot_be_data and with_figures <= row.has_units:
            found = count
        with_figures += bool(row.figures) and found < count
    return found
