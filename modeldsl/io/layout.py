"""Finds where the table starts, and its header, among a file's first rows.

Anytown                 a title: it names few of the columns
Height,60               a box: a slight run above, or to the left of, a larger one
year,rain,sun           the header: of the rows above the table, it names the most columns
,mm,hours               more header
1901,1.0,0.4            the table: the first run of one shape that is no box
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.io import shapes
from modeldsl.io.grid import NUMBER_GAPS, Options, line_numbers
from modeldsl.io.shapes import EMPTY, FIGURES, WORD, Judged, Row, filled, is_comment, shape

SEARCHED_ROWS = 400
_JUDGED_CELLS = 2000
_MOST_HEADER_ROWS = 8
_TITLE = re.compile(r":$|^(Table|Figure) \d|^Source$|\S \S+ \S")
_RULE = re.compile(r"[-=_+: ]{3,}")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # the position of the first row of data
    left: int  # that of its first column
    usual: str  # the shape of the rows of data, from that column on

    @classmethod
    def of(
        cls, every: Iterable[Row], lines: Sequence[int], source: str, options: Options, notes: Notes
    ) -> Layout:
        """`every` gives the rows that are not blank, and `lines` their numbers."""
        if not (rows := list(_enough(every))):
            raise ScriptError(f"{source} is empty.", "It needs a header row, and data below it.")
        left, right = _first_columns(first := [row[: shapes.JUDGED_COLUMNS] for row in rows])
        first = [row[left:right] or [""] for row in first]
        run = _first_table(first)
        # A short run may be chance, so the rows that follow it without a blank have their say.
        near = sum(line == lines[run.start] + n for n, line in enumerate(lines[run.start :][:20]))
        body = first[run.start + (len(run) > 2) : run.start + max(len(run), near)]
        usual = shapes.usual_shape([shape(row) for row in body if not is_comment(row)] or [""])
        top = 0 if options.skip is not None else _header(first, lines, run, usual, options)
        if top is not None and options.skip is None and _recurs(first[top], first[top + 1 :]):
            top = None
        if options.skip and not options.no_header and _is_measured(Judged(first[0], usual)):
            notes.warn(
                f"Line {lines[0]} is taken for the header, though it looks like data. If it is, "
                "add `header none`."
            )
        if top is not None and not options.no_header:
            names = _uncommented(rows[top], len(usual))
            start = top + 1 + (not options.every_row and _more_header(first[top:], usual))
        else:
            start = run.start if top is None else top + is_comment(rows[top])
            while start and _could_be_data(first[start - 1], first[start]):
                start -= 1
            width = max(map(len, rows[start : start + 3]), default=0)
            top, names = start, [f"column_{place + 1}" for place in range(width)]
            what = "numbers" if FIGURES & {*usual} else "data"
            if not options.no_header:
                notes.warn(
                    f"{source} starts with {what}, not a header, so its columns are called "
                    "column_1, column_2 and so on. `rename` them, or add "
                    f"`skip {lines[start] - 1}` if that row is the header, or else `header none`."
                )
        if top:
            above = line_numbers(range(lines[0], lines[top - 1] + 1))
            notes.say(f"Left out {above} of {source}: {phrasing.count(top, 'title row')}.")
        if start > top + 1:
            words = phrasing.listing(dict.fromkeys(filled(rows[start - 1])), 3)
            notes.say(
                f"Left out {line_numbers(lines[top + 1 : start])} of {source}, as units or more "
                f"header ({words}). To keep such rows, add `every row` to `load`."
            )
        return cls(names, start, left, usual)


def _enough(rows: Iterable[Row]) -> Iterator[Row]:
    cells = 0
    for row in rows:
        yield row
        if (cells := cells + len(filled(row[:80])) * (not is_comment(row))) > _JUDGED_CELLS:
            break


def _recurs(header: Row, rows: Sequence[Row]) -> bool:
    """Whether most of its names are also values in their own columns, and not in a copy of it."""
    others = [row for row in rows if row != header and len(row) >= len(header)]
    again = sum(bool(name) and name in cells for name, cells in zip(header, zip(*others)))
    return again > max(len(header) / 2, 1)


def _is_measured(row: Judged) -> bool:
    return not row.words and not row.is_scale and any("." in cell for cell in row.fitting)


def _could_be_data(row: Row, below: Row) -> bool:
    return len(row) == len(below) and 2 * len(filled(row)) > len(row) and not is_comment(row)


def _first_columns(rows: Sequence[Row]) -> tuple[int, int | None]:
    """Empty columns part the rows into blocks. These are the edges of the first that is no box."""
    used = sorted({place for row in rows for place, cell in enumerate(row) if cell.strip()})
    blocks = np.split(used, np.flatnonzero(np.diff(used) > 1) + 1) if used else []
    left = 0
    for block, later in pairwise(blocks):
        own, its = (
            [place for place, row in enumerate(rows) if filled(row[each[0] : each[-1] + 1])]
            for each in (block, later)
        )
        height, kinds = own[-1] - own[0] + 1, shape(rows[own[-1]][block[0] : block[-1] + 1])
        is_slight = len(block) < 4 and 2 * height <= len(its) and height < 2 * len(own)
        if len(later) > 1 and (is_slight or (kinds == "a9" and len(own) == height < len(its) - 1)):
            left = int(later[0])
        elif block[-1] > max(left, used[0]):  # a lone column of labels belongs with the next
            return left, int(block[-1]) + 1
    return left, None


def _first_table(rows: Sequence[Row]) -> range:
    """The first run with figures, past any box: a lone row, or a few narrow ones, above more."""
    kinds = [WORD if is_comment(row) else shape(row) for row in rows]
    runs = {run: shapes.usual_shape(kinds[run.start : run.stop]) for run in shapes.runs(kinds)}
    widths = {run: len(usual.replace(EMPTY, "")) for run, usual in runs.items()}
    tables = [run for run, usual in runs.items() if FIGURES & {*usual}]

    def is_box(run: range, later: range) -> bool:
        is_headed = run.start and kinds[run.start - 1].count(WORD) >= widths[run]
        if len(later) <= len(run) and (is_headed or widths[later] <= widths[run] or len(later) < 3):
            return False
        is_pairs = runs[run].strip()[0] == WORD and widths[run] <= 2 and runs[run] != runs[later]
        is_slight = is_pairs or (2 * widths[run] <= widths[later] and len(later) > len(run))
        return len(run) == 1 or (later in tables and is_slight and not (is_headed and len(run) > 3))

    real = (r for r in tables if not any(is_box(r, it) for it in runs if it.start > r.start))
    longest = max(runs, key=len)
    return next(real, longest[len(longest) // 2 :])  # words alone: the header is in the run


def _header(
    rows: Sequence[Row], lines: Sequence[int], run: range, usual: str, options: Options
) -> int | None:
    """The position of the row that names the most columns, if any could be a header."""
    has_figures, width = bool(FIGURES & {*usual}), len(usual.rstrip())
    above = [Judged(_uncommented(row, len(usual)), usual) for row in rows[: run.start + 2]]
    scores: dict[int, float] = {}
    for place, row in enumerate(above[: run.start + 1]):
        named, is_remark = len(row.filled) + (not row.cells[0].strip()), is_comment(rows[place])
        is_named = row.could_name(above[-1 if place == run.start else run.start])
        are_words = all(cell.isalpha() and cell not in NUMBER_GAPS for cell in row.fitting)
        is_words = are_words and (named >= width or not has_figures)  # even `pending,refused`
        is_long = len(row.cells) > len(usual)
        if is_remark and (place + 1 < run.start or len(row.cells) != len(usual)):
            continue
        if scores and row.fitting and not (row.fitting[1:] and row.are_years):
            continue  # under a possible header, a row with figures is data
        is_hashed = row.cells[0] == "#" and rows[run.start][0] != "1"  # it may head row numbers
        is_sentence = options.separator == " " and (is_long or is_hashed)
        is_sentence |= len(usual) == 1 < len(row.filled)
        if (is_named or is_words) and 2 * named > len(usual.replace(EMPTY, "")) and not is_sentence:
            faults = is_long + (has_figures and not is_named) + is_remark
            scores[place] = min(named, len(usual)) - faults / 4
    if not scores:
        return None if has_figures else 0
    best, *rivals = [place for place, score in scores.items() if score == max(scores.values())]
    if not has_figures:  # a header may leave a column unnamed, and then the data is fuller
        return next(p for p, score in scores.items() if score >= scores[best] - 1 + (width < 3))
    for rival in rivals:  # the first, unless it is a title over one that can only be a header
        upper, lower = above[best].filled, above[rival].filled
        is_apart = lines[rival] - lines[best] > rival - best or options.separator == " "
        is_prose = rival == best + 1 and (
            any(map(_TITLE.search, upper)) or shape(upper).strip(WORD)
        )
        recurs = any(a and a == b for row in rows[rival + 1 :] for a, b in zip(rows[rival], row))
        are_names = len(set(lower)) == len(lower) and not any(map(_TITLE.search, lower))
        is_more = rival < best + 3 and above[rival].describes(rows[best])
        if (is_apart or is_prose) and are_names and not is_more and not recurs:
            best = rival
    return best


def _uncommented(row: Row, width: int) -> list[str]:
    """NumPy writes its header as a comment."""
    first = re.sub(r"^# (?!of )", "", row[0])
    return list(row[1:]) if first == "#" and len(row) == width + 1 else [first, *row[1:]]


def _more_header(rows: Sequence[Row], usual: str) -> int:
    """How many rows under the header belong to it: all down to the last that cannot be data."""
    found, with_figures = 0, 0
    for place, cells in enumerate(rows[1:-1][:_MOST_HEADER_ROWS], 1):
        row = Judged(cells, usual)
        is_rule = row.filled and all(map(_RULE.fullmatch, row.filled))
        if with_figures:  # only units can make a header of a row with figures
            found = place if row.describes(()) and place == with_figures + 1 else found
        elif is_rule or row.describes(rows[0]) or row.is_heading:
            found = place
        elif row.has_figures:
            with_figures = place
    return found
