"""A row's shape: a letter for the kind of each cell, so that `Ann,7,NA,` is "a9? ".

A table is a run of rows that share a shape. Any other row, above or below, is judged by what it
has in that run's columns of figures: figures make it data, and words may make it a heading.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from modeldsl.core.numerals import as_float
from modeldsl.data.names import folded
from modeldsl.io.grid import NUMBER_GAPS

Row = Sequence[str]

JUDGED_COLUMNS = 200  # the rest of a wide table would tell no more
EMPTY, GAP, NUMBER, DATE, WORD = " ", "?", "9", "d", "a"
FIGURES = {NUMBER, DATE}
_COMMENT, _REMARK = re.compile(r"\s*#($|#|\s(?!of ))"), re.compile(r"#\D.*[ :=]|// |% ")
_KINDS = re.compile(
    r"(?P<number>[-+−(<>$€£¥ ]*[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?[%)€* ]*)"
    r"|(?P<date>\d+([-/:]\d+)+([ T][-+\d:.]+ ?[A-Z]*)?)"
    r"|(?P<gap>[-.*:…]+|<[A-Z]+|(?i:absent|unknown|missing|refused|pending|tb[ad]|n[./][ad]\.?))"
)
_LETTERS = {"number": NUMBER, "date": DATE, "gap": GAP}
_GAPS = {*NUMBER_GAPS} - {"na"}  # sodium
_DESCRIPTION = re.compile(r'^\{"|\w!!\w|\w \w+\?$')  # as surveys and censuses are exported
_UNIT = re.compile(
    r"[(\[].*[)\]]|(in|per|sq\.?) .+|(?![<>]|[\d.]+[°a-z])\S*[/°%$€£¥²³]\S*|USD|EUR|GBP|CHF|pp[mb]"
    r"|[kcdmnµuMh]?([mglLsWVJN][23]?|Pa|Hz|Wh|mol|cal)|mmHg|[br]pm|mp[hg]|hp|ha|dB|oz|mi|ft|in"
    r"|(?i:(kilo|centi|milli)?(metre|meter|gram|litre|liter)s?|people|inch(es)?|feet|deg\w*"
    r"|(year|yr|month|week|day|hour|hr|h|minute|min|second|sec|dollar|euro|pound|lb|unit|percent"
    r"|count|person|point|mile|tonne|ton|thousand|million)s?|float|int|integer|double|numeric)"
)


@lru_cache(maxsize=4096)
def kind(cell: str) -> str:
    if (cell := cell.strip()[:40]) in _GAPS:
        return GAP if cell else EMPTY
    return _LETTERS[str(found.lastgroup)] if (found := _KINDS.fullmatch(cell)) else WORD


def shape(row: Row) -> str:
    return "".join(map(kind, row[:JUDGED_COLUMNS]))


def filled(row: Row) -> list[str]:
    return list(filter(None, map(str.strip, row)))


def is_comment(row: Row) -> bool:
    """`#1 hit,7`, `#ff0000,` and `% change,7` are data, and `#units: mm` is not."""
    return bool(_COMMENT.match(row[0]) or (_REMARK.match(row[0]) and NUMBER not in shape(row[1:])))


def usual_shape(shapes: Sequence[str]) -> str:
    """The kind of each column. It takes few words to show that one is not for figures."""
    width, weights = max(map(len, shapes)), {EMPTY: 0, WORD: 2, NUMBER: 1, DATE: 1}
    columns = map(Counter, zip(*(each.ljust(width) for each in shapes)))
    return "".join(max(weights, key=lambda k: weights[k] * counts[k]) for counts in columns)


def runs(shapes: Sequence[str]) -> list[range]:
    """The stretches of rows whose figures stand in the same places."""

    def agree(one: str, other: str) -> bool:
        pairs = [(a, b) for a, b in zip(one, other) if a in FIGURES or b in FIGURES]
        same = sum(a == b or GAP in (a, b) for a, b in pairs)
        return same > sum(WORD in pair for pair in pairs) or not FIGURES & {*one, *other}

    starts = [0, *(i for i, (a, b) in enumerate(pairwise(shapes), 1) if a != b and not agree(a, b))]
    return [range(start, stop) for start, stop in pairwise([*starts, len(shapes)])]


class Judged:
    """A row, with its cells in the table's columns of figures sorted by whether they belong."""

    def __init__(self, cells: Row, usual: str) -> None:
        over = [(c.strip(), kind(c), its) for c, its in zip(cells, usual) if its in FIGURES]
        self.cells, self.usual, self.filled = cells, usual, filled(cells)
        self.fitting = [cell for cell, own, its in over if own in (its, GAP)]
        self.words = [cell for cell, own, its in over if own not in (its, GAP, EMPTY)]
        self.has_figures = any(own == its for _, own, its in over) and (
            len(self.fitting) >= len(self.words)
        )

    @property
    def are_years(self) -> bool:
        years = {cell for cell in self.fitting if re.fullmatch(r"(18|19|20)\d\d", cell)}
        return len(years) == len(self.fitting) > 0

    @property
    def is_scale(self) -> bool:
        """Whether its figures rise as a header's may: 400, 402, 404, or pandas' 0, 1."""
        numbers = list(map(as_float, self.fitting))
        steps = {b - a for a, b in pairwise(numbers)}
        is_rising = all(step > 0 for step in steps) and (len(steps) == 1 or bool(self.words))
        return is_rising and len(numbers) > 1 + (numbers[:1] != [0])

    def could_name(self, below: Judged, may_be_scale: bool = True) -> bool:
        """Whether it has words, years or a scale over the figures, unlike the row below."""
        own, next_ = (row.are_years or (may_be_scale and row.is_scale) for row in (self, below))
        return len(self.words) >= max(len(self.fitting), 1) or (own and not next_)

    def describes(self, header: Row) -> bool:
        """Whether it holds units, questions, or the columns' names or numbers."""
        words, cells = set(self.words), [cell for cell in self.filled if cell != "-"]
        is_echo = any(folded(a) == folded(b) and b in words for a, b in zip(header, self.cells))
        are_units = 2 * sum(bool(_UNIT.fullmatch(word)) for word in words) >= len(words) > 1
        are_units |= bool(words) and all(map(_UNIT.fullmatch, cells))
        is_numbered = len(cells) > 1 and cells == [f"({n + 1})" for n in range(len(cells))]
        is_telling = is_echo or are_units or any(map(_DESCRIPTION.search, words))
        return is_numbered or (is_telling and not self.has_figures)

    @property
    def is_heading(self) -> bool:
        """Whether it has more names, or fewer labels, than an observation would."""
        names = [word for word in self.words if not re.search(r"\d", word)]
        lacks_labels = len(self.filled) == len(names) < len(self.usual.strip())
        return not self.has_figures and bool(names) and (len(set(names)) > 2 or lacks_labels)
