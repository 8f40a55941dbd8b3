"""Gives a row of a file its role, by holding it against the kinds of the table's columns.

People put more than a table in a file. A run of like rows gives each column a kind, and any row,
above, among or below them, is then known by what it has in the columns of figures:

    Rain in Leeds,,    l  a label: one piece of text, where an observation could have it
    town,rain,sun      h  a heading: different words in place of the figures
    ,mm,hours          H  a heading that could not be an observation
    Otley,61.5,?       d  data: figures, gaps, or a stray word
    # checked          #  a comment
    Source: the Met    n  a note: text that is marked as one, a sentence, or alone among figures

From these, `layout` reads where the table starts, and `extent` where it ends.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from modeldsl.io.grid import NUMBER_GAPS

DATA, HEADING, SURE_HEADING, LABEL, NOTE, COMMENT = "dhHln#"
EMPTY, GAP, YEAR, NUMBER, DATE, WORD = " ?y9ta"
FIGURES = {YEAR, NUMBER, DATE}
JUDGED_COLUMNS = 200  # the rest of a wide table would tell no more
TITLE = r"Table \d"
_FITTING = {NUMBER + NUMBER, NUMBER + YEAR, YEAR + YEAR, DATE + DATE}  # a cell, and its column
_KINDS = {
    YEAR: re.compile(r"(18|19|20)\d\d"),
    NUMBER: re.compile(r"[-+−(<>$€£¥ ]*[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?[%)€* ]*"),
    DATE: re.compile(r"\d+([-/:]\d+)+([ T][-+\d:.]+ ?[A-Z]*)?"),
    GAP: re.compile(r"[-.*:…]+|<[A-Z]+|(?i:n[./][ad]\.?)"),
}
_COMMENT = re.compile(r"#($|#|\s(?!of )|\D\S*[a-z].*[ :=]|[a-z][ :=])|// |% |[-=_]{3}[-=_+ ]*$|```")
_MARKED = re.compile(r"(?i)[*©†]|(source|note|quelle|fuente|copyright|confidential)s?\b|table \d")
_SENTENCE = re.compile(r"\(.*\)$|\(?\w\) |.*:$|\S+ (.+ )?[a-z]+ .*[a-z)][.!]$|(\S+ +){7}")
_QUESTION = re.compile(r'^\{"|\w!!\w|\w \w+\?$|^(Open-Ended )?Response$')  # of surveys
_EXCUSE = re.compile(  # what people write in place of a figure
    r"(?i).*\b(not?|don.t)\b.+|absent|unknown|missing|refused|declined|pending|none"
    r"|trace|bdl|nd|tb[ad]"
)
_UNIT = re.compile(
    r"[(\[].*[)\]]|(in|per|sq\.?) .+|(?![<>\d])\S*[/°%$€£¥²³]\S*|USD|EUR|GBP|CHF|pp[mb]|mmHg"
    r"|K|ft|in|[kcdmnµuMh]?([mglLsWVJN][23]?|Pa|Hz|Wh|mol|cal)"
    r"|(?i:deg\w*|people|float|int\w*|numeric"
    r"|((kilo|centi|milli)?(met[er]{2}|gram|lit[er]{2})|year|yr|month|week|day|hour|h|min|sec"
    r"|dollar|euro|pound|lb|unit|percent|count|ton(ne)?|thousand|million)s?)"
)


@lru_cache(maxsize=4096)
def kind(cell: str) -> str:
    if (cell := cell.strip()[:40]) in NUMBER_GAPS and cell != "na":  # which is also sodium
        return GAP if cell else EMPTY
    return next((letter for letter, form in _KINDS.items() if form.fullmatch(cell)), WORD)


def shape(cells: Sequence[str]) -> str:
    """A letter for the kind of each cell, so that `Ann,7,NA,` is "a9? "."""
    return "".join(map(kind, cells[:JUDGED_COLUMNS]))


def has_figures(kinds: str) -> bool:
    return not FIGURES.isdisjoint(kinds)


def filled(cells: Sequence[str]) -> list[str]:
    return list(filter(None, map(str.strip, cells)))


def _are_mostly(such: Callable[[str], object], cells: Sequence[str]) -> bool:
    return 2 * sum(bool(such(cell)) for cell in cells) >= len(cells) > 0


class Row:
    """A row's cells, sorted by the kinds of the columns that they stand in."""

    def __init__(self, cells: Sequence[str], kinds: str) -> None:
        self.cells, self.kinds, self.shape = cells[:JUDGED_COLUMNS], kinds, shape(cells)
        self.filled = filled(self.cells)
        held = [each for each in zip(cells, self.shape, kinds) if each[1] not in (EMPTY, GAP)]
        over = [(cell.strip(), own) for cell, own, usual in held if usual in FIGURES]
        # Years or dates in place of other numbers are names, unless figures stand beside them.
        fits = any(own + usual in _FITTING for _, own, usual in held)
        self.labels = [cell for cell, _, usual in held if usual == WORD]
        self.figures = [cell for cell, own in over if fits and own != WORD]
        self.names = [cell for cell, own in over if not fits or own == WORD]

    @property
    def role(self) -> str:
        text, first = " ".join(self.filled), self.cells[0].strip()
        is_lone = len(self.filled) == 1 < len(self.kinds)
        is_ragged = len(self.cells) != len(self.kinds)
        is_named = len(self.names) > len(self.figures)
        if first[:1] == "#" and self.shape[0] == WORD and (is_ragged or self.kinds[0] in FIGURES):
            return COMMENT
        if first and _COMMENT.match(text) and not self.figures and not self.labels[1:]:
            return COMMENT
        if is_named and re.search(f"^{TITLE}|:$", first):
            return NOTE
        if (is_lone or is_ragged) and _MARKED.match(text):
            return NOTE
        if (is_lone or (is_ragged and is_named)) and WORD in self.shape and _SENTENCE.match(text):
            return NOTE
        if is_lone and (self.labels or WORD in self.shape):  # among figures, 12b may be a code
            return NOTE if is_named and not re.fullmatch(r"\S*\d\S*", text) else LABEL
        if self.is_excused:
            return DATA
        if self.cannot_be_data:
            return SURE_HEADING
        if is_named and not first and 2 * len(self.filled) < len(self.kinds):  # scattered words
            return NOTE
        return HEADING if is_named and len(set(self.names)) > 1 and WORD in self.shape else DATA

    @property
    def has_units(self) -> bool:
        return _are_mostly(_UNIT.fullmatch, self.names)

    @property
    def is_excused(self) -> bool:
        return _are_mostly(_EXCUSE.fullmatch, self.names)

    @property
    def cannot_be_data(self) -> bool:
        """It takes three different words. Units, long phrases or no label each stand for one."""
        if NUMBER in self.shape or self.figures:
            return self.filled[:2] == ["(1)", "(2)"]  # which number the columns
        words = [name for name in self.names if not name[0].isdigit() or self.shape[0] == EMPTY]
        if not has_figures(self.kinds):
            return len(self.labels) > 2 and _are_mostly(_QUESTION.search, self.labels)
        if (asks := any(map(_QUESTION.search, words))) or self.is_excused:
            return asks
        count = len(words if self.has_units else set(words))
        count += self.has_units or all(word.count(" ") > 1 for word in words)
        return bool(words) and count + (not self.labels) * (1 + (EMPTY in self.shape)) >= 3
