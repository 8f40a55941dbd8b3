"""Finds where the table starts, and its header, among a file's first rows.

Anytown                 a title: it names few of the columns
Height,60               a box: a shorter and narrower run than one below
year,rain,sun           the header: of the rows above the table, it names the most columns
,mm,hours               more header
1901,1.0,0.4            the table: the first run of one shape that is no box
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.names import folded
from modeldsl.io import shapes
from modeldsl.io.grid import Options, line_numbers
from modeldsl.io.shapes import EMPTY, FIGURES, JUDGED_COLUMNS, WORD, Row, filled, is_comment, shape

SEARCHED_ROWS = 400
_JUDGED_CELLS = 2000
_MOST_HEADER_ROWS = 8
_YEAR = re.compile(r"(18|19|20)\d\d")
_NO_FIGURE = re.compile(r"(?i)[<>]|(absent|unknown|missing|none|refused|n\.?[ad]\.?)$")
_TITLE = re.compile(r":$|^(Table|Figure) \d|^Source$|\S \S+ \S")
_DESCRIPTION = re.compile(r'^\{"|\w!!\w|\w \w+\?$')  # as surveys and censuses are exported
_UNIT = re.compile(
    r"[(\[].*[)\]]|(in|per|sq\.?) .+|(?![<>])\S*[/°%$€£¥²³]\S*|USD|EUR|GBP|CHF|pp[mb]"
    r"|[kcdmnµuMh]?([mglLsWVJN][23]?|Pa|Hz|Wh|mol|cal)|mmHg|[br]pm|mp[hg]|hp|ha|dB|oz|mi|ft|in"
    r"|(?i:(kilo|centi|milli)?(metre|meter|gram|litre|liter)s?|people|inch(es)?|feet|deg\w*"
    r"|(year|yr|month|week|day|hour|hr|h|minute|min|second|sec|dollar|euro|pound|lb|unit|percent"
    r"|count|person|point|mile|tonne|ton|thousand|million)s?)"
)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # the position of the first row of data
    usual: str  # the shape of the rows of data

    @classmethod
    def of(
        cls, rows: Sequence[Row], lines: Sequence[int], source: str, options: Options, notes: Notes
    ) -> Layout:
        """`rows` has no blank rows, and `lines` gives their numbers."""
        if not rows:
            raise ScriptError(f"{source} is empty.", "It needs a header row, and data below it.")
        cells = np.cumsum([len(filled(row[:80])) * (not is_comment(row)) for row in rows])
        judged = _first_columns(rows[: int(np.searchsorted(cells, _JUDGED_CELLS))])
        run = _first_table(judged)
        # A short run may be chance, so the rows that follow it without a blank have their say.
        near = sum(line == lines[run.start] + n for n, line in enumerate(lines[run.start :][:20]))
        body = judged[run.start + (len(run) > 2) : run.start + max(len(run), near)]
        usual = shapes.usual_shape([shape(row) for row in body if not is_comment(row)] or [""])
        top = 0 if options.skip is not None else _header(judged, lines, run, usual, options)
        if top is not None and not options.no_header:
            names = _uncommented(rows[top], len(usual))
            start = top + 1 + (not options.every_row and _more_header(judged[top:], usual))
        else:
            start = run.start if top is None else top + is_comment(rows[top])
            while start and _could_be_data(judged[start - 1], judged[start]):
                start -= 1
            width = max(map(len, rows[start : start + 3]), default=0)
            top, names = start, [f"column_{place + 1}" for place in range(width)]
            if not options.no_header:
                notes.warn(
                    f"{source} starts with numbers, not a header, so its columns are called "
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
        return cls(names, start, usual)


def _could_be_data(row: Row, below: Row) -> bool:
    return len(row) == len(below) and 2 * len(filled(row)) > len(row) and not is_comment(row)


def _first_columns(rows: Sequence[Row]) -> list[Row]:
    """The rows up to an empty column, past which there may be another table."""
    cut = [row[:JUDGED_COLUMNS] for row in rows]
    used = {place for row in cut for place, cell in enumerate(row) if cell.strip()}
    end = next((place + 1 for place in sorted(used)[1:] if place + 1 not in used), None)
    return [row[:end] if end and end < max(used) else row for row in cut]


def _first_table(rows: Sequence[Row]) -> range:
    """The first run with figures, past any box: a lone row, or a few narrow ones, above more."""
    kinds = [WORD if is_comment(row) else shape(row) for row in rows]
    runs = {run: shapes.usual_shape(kinds[run.start : run.stop]) for run in shapes.runs(kinds)}
    widths = {run: len(usual.replace(EMPTY, "")) for run, usual in runs.items()}
    tables = [run for run, usual in runs.items() if {*FIGURES} & {*usual}]

    def is_box(run: range, later: range) -> bool:
        is_headed = run.start and kinds[run.start - 1].count(WORD) >= widths[run] and len(run) > 3
        is_pairs = runs[run].strip()[0] == WORD and widths[run] <= 2 and runs[run] != runs[later]
        is_slight = (
            later in tables and not is_headed and (is_pairs or 2 * widths[run] <= widths[later])
        )
        return later.start > run.start and len(later) > len(run) and (len(run) == 1 or is_slight)

    first = next((run for run in tables if not any(is_box(run, later) for later in runs)), None)
    longest = max(runs, key=len)
    return first or longest[len(longest) // 2 :]  # words alone: the header is in the run


def _header(
    rows: Sequence[Row], lines: Sequence[int], run: range, usual: str, options: Options
) -> int | None:
    """The position of the row that names the most columns, if any could be a header."""
    has_figures, width = bool({*FIGURES} & {*usual}), len(usual.rstrip())
    scores: dict[int, float] = {}
    for place, whole in enumerate(rows[: run.start + 1]):
        row, below = _uncommented(whole, len(usual)), rows[min(place + 1, len(rows) - 1)]
        named = len(filled(row)) + (not row[0].strip())  # row names need no header
        figures = shapes.sorted_cells(row, usual)[0]
        is_words = not figures and (named >= width or not has_figures)
        is_named = shapes.could_name(row, usual, below if place == run.start else rows[run.start])
        if is_comment(whole) and (place + 1 < run.start or len(row) != len(usual)):
            continue
        if options.separator == " " and len(row) > len(usual):
            continue  # a sentence
        if scores and figures and not (figures[1:] and all(map(_YEAR.fullmatch, figures))):
            continue  # under a possible header, a row with figures is data
        if (is_named or is_words) and 2 * named > len(usual.replace(EMPTY, "")):
            faults = (len(row) > len(usual)) + (has_figures and not is_named) + is_comment(whole)
            scores[place] = min(named, len(usual)) - faults / 4
    if not scores:
        return None if has_figures else 0
    best, *rivals = [place for place, score in scores.items() if score == max(scores.values())]
    if not has_figures:  # a header may leave a column unnamed, and then the data is fuller
        return next(
            place for place, score in scores.items() if score >= scores[best] - 1 + (width < 3)
        )
    for rival in rivals:  # the first, unless it is a title over one that can only be a header
        upper, lower = filled(rows[best]), filled(rows[rival])
        is_apart = lines[rival] - lines[best] > rival - best or options.separator == " "
        is_prose = any(map(_TITLE.search, upper)) or shape(upper).strip(WORD)
        is_title = is_apart or (is_prose and rival == best + 1)
        recurs = any(a and a == b for row in rows[rival + 1 :] for a, b in zip(rows[rival], row))
        are_names = len(set(lower)) == len(lower) and not any(map(_TITLE.search, lower))
        is_more = _describes(rows[rival], rows[best], usual) or any(map(_NO_FIGURE.match, lower))
        if is_title and are_names and not is_more and (rows[rival] == rows[best] or not recurs):
            best = rival
    return best


def _uncommented(row: Row, width: int) -> list[str]:
    """NumPy writes its header as a comment."""
    first = re.sub(r"^# (?!of )", "", row[0])
    return list(row[1:]) if first == "#" and len(row) == width + 1 else [first, *row[1:]]


def _describes(row: Row, header: Row, usual: str) -> bool:
    """Whether a row holds units, questions or the names again, which no observation would."""
    words = set(shapes.sorted_cells(row, usual)[1])
    is_echo = any(folded(a) == folded(b) and b in words for a, b in zip(header, row))
    are_units = 2 * sum(bool(_UNIT.fullmatch(word)) for word in words) >= len(words) > 1
    are_units |= all(_UNIT.fullmatch(cell) for cell in filled(row) if cell != "-")
    return bool(words) and (is_echo or are_units or any(map(_DESCRIPTION.search, words)))


def _more_header(rows: Sequence[Row], usual: str) -> int:
    """How many rows under the header belong to it: all down to the last that cannot be data."""
    found = 0
    for place, row in enumerate(rows[1:-1][:_MOST_HEADER_ROWS], 1):
        fitting, words = shapes.sorted_cells(row, usual)
        is_rule = all(re.fullmatch(r"[-=_+: ]{3,}", cell) for cell in filled(row))
        if {*shape(fitting)} & {*FIGURES} and len(fitting) >= len(words):
            break
        names = [
            word for word in words if not re.search(r"\d", word) and not _NO_FIGURE.match(word)
        ]
        lacks_labels = len(filled(row)) == len(names) < len(usual.strip())
        are_names = len(set(names)) > 2
        if is_rule or lacks_labels or are_names or _describes(row, rows[0], usual):
            found = place
    return found
