"""A row's shape: a letter for the kind of each cell, so that `Ann,7,NA,` is "a9? ".

A table is a run of rows that share a shape. Every other line is judged against that run.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from modeldsl.core.numerals import as_float
from modeldsl.io.grid import NUMBER_GAPS

Row = Sequence[str]

JUDGED_COLUMNS = 200  # the rest of a wide table would tell no more
EMPTY, GAP, NUMBER, DATE, WORD = " ", "?", "9", "d", "a"
FIGURES = NUMBER + DATE
COMMENT = r"#($|[\s#])|// |% "
_GAPS = {*NUMBER_GAPS, "..", "...", "--", "---", "***", "****"} - {"na"}
_NUMBER = re.compile(r"[-+−(<>$€£¥ ]*[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?[%)€* ]*")
_DATE = re.compile(r"\d+([-/:]\d+)+([ T][-+\d:.]+ ?[A-Z]*)?")


def kind(cell: str) -> str:
    if (cell := cell.strip()[:40]) in _GAPS:
        return GAP if cell else EMPTY
    return NUMBER if _NUMBER.fullmatch(cell) else DATE if _DATE.fullmatch(cell) else WORD


def shape(row: Row) -> str:
    return "".join(map(kind, row[:JUDGED_COLUMNS]))


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def is_comment(row: Row) -> bool:
    """`#1 hit,7` and `#ff0000,` are data, and `#units: mm` is not."""
    is_bare = re.match(r"#\D.*[ :=]", row[0]) and NUMBER not in shape(row[1:])
    return bool(is_bare or re.match(COMMENT, row[0]))


def usual_shape(shapes: Sequence[str]) -> str:
    """The kind of each column. It takes few words to show that one is not for figures."""
    width = max(map(len, shapes))
    columns = [Counter(kinds) for kinds in zip(*(each.ljust(width) for each in shapes))]
    return "".join(max((EMPTY, WORD, *FIGURES), key=lambda k: _weight(k, c)) for c in columns)


def _weight(of: str, counts: Counter[str]) -> int:
    return {EMPTY: 0, WORD: 2}.get(of, 1) * counts[of]


def sorted_cells(row: Row, usual: str) -> tuple[list[str], list[str]]:
    """Of the row's cells in columns of figures, those that belong there and those that do not."""
    over = [(cell.strip(), kind(cell), its) for cell, its in zip(row, usual) if its in FIGURES]
    fitting = [cell for cell, own, its in over if own in (its, GAP)]
    return fitting, [cell for cell, own, its in over if own not in (its, GAP, EMPTY)]


def could_name(row: Row, usual: str, below: Row) -> bool:
    """Whether the cells over figures are words, years or a scale, unlike those of the row below."""
    fitting, words = sorted_cells(row, usual)
    own, next_ = ([as_float(c) for c in sorted_cells(each, usual)[0]] for each in (row, below))

    def are_labels(numbers: list[float]) -> bool:
        steps = {b - a for a, b in pairwise(numbers)}
        are_years = all(n % 1 == 0 and 1800 <= n < 2100 for n in numbers) and 0 not in steps
        is_scale = all(step > 0 for step in steps) and (len(steps) == 1 or bool(words))
        return bool(numbers) and (are_years or (is_scale and len(numbers) > (numbers[0] != 0) + 1))

    return len(words) >= max(len(fitting), 1) or (are_labels(own) and not are_labels(next_))


def runs(shapes: Sequence[str]) -> list[range]:
    """The stretches of rows whose figures stand in the same places."""

    def agree(one: str, other: str) -> bool:
        pairs = [(a, b) for a, b in zip(one, other) if a in FIGURES or b in FIGURES]
        same = sum(a == b or GAP in (a, b) for a, b in pairs)
        return same > sum(WORD in pair for pair in pairs) or not {*FIGURES} & {*one, *other}

    starts = [0, *(i for i in range(1, len(shapes)) if not agree(shapes[i - 1], shapes[i]))]
    return [range(start, stop) for start, stop in pairwise([*starts, len(shapes)])]
