"""Finds the header among a table's first rows, and gives every column a usable name."""

from __future__ import annotations

import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Sequence

from modeldsl.core.columns import Doubt
from modeldsl.data.names import typeable, unused_name
from modeldsl.io.grid import NUMBER_GAPS

Row = Sequence[str]

SEARCHED_ROWS = 200
GUARD = r"^'('*[-=+@\t\r])"  # the apostrophe that `save` puts before what a spreadsheet would run
_GAPS = {*NUMBER_GAPS, "..", "..."} - {"", "na", "-"}  # a row with one is data; these may be names
_TITLE_CELL = re.compile(r":$|^\d{4}-\d\d-\d\d|^(?:Table|Figure) \d|^Source$")
_UNIT = re.compile(
    r"[(\[].*[)\]]|(in|per|sq\.?) .+|(?![<>])\S*[/°%$€£¥²³]\S*|USD|EUR|GBP|CHF"
    r"|[kcdmnµuMh]?([mglLsWVJN][23]?|Pa|Hz|Wh|mol|cal)|mmHg|[bpr]pm|mp[hg]|hp|ha|dB|oz|mi|ft|in"
    r"|(?i:(kilo|centi|milli)?(metre|meter|gram|litre|liter)s?|people|inch(es)?|feet|deg\w*"
    r"|(year|yr|month|week|day|hour|hr|h|minute|min|second|sec|dollar|euro|pound|lb|unit|percent"
    r"|count|person|point|mile|tonne|ton|thousand|million)s?)"
)
_NUMBER_LIKE = re.compile(r"[-+−($€£¥\s]*\d[\d.,'\s]*(?:[eE][-+]?\d+)?[%)€\s]*|[-+]?\.\d+")


def is_number_like(cell: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(cell))


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def header_position(rows: Sequence[Row]) -> int:
    """The first of the fullest rows of words above the data. Titles and notes fill fewer cells."""
    rows = rows[:SEARCHED_ROWS]
    counts = [filled(row) for row in rows]
    typical = statistics.median_high(counts[len(counts) // 2 :])
    has_numbers = [any(is_number_like(cell) or cell in _GAPS for cell in row) for row in rows]
    wordy = [not numbers and not _is_comment(row) for numbers, row in zip(has_numbers, rows)]
    body = next((i for i, n in enumerate(counts) if has_numbers[i] and n >= typical), len(rows))
    if body == len(rows):  # a table of words alone
        wordy = [is_wordy and 2 * n > typical for is_wordy, n in zip(wordy, counts)]
        body = wordy.index(True) + 1 if any(wordy) else 0
    # A header's first cell may be empty, so that one counts either way.
    fullness = {i: 1 + filled(rows[i][1:]) for i in range(body) if wordy[i]}
    best = max(fullness, key=fullness.__getitem__, default=None)
    if best is None:
        return next(i for i, n in enumerate(counts) if 2 * n > typical or n == max(counts))
    if fullness[best] < typical and rows[body:] and _heads_with_years(rows[body]):
        return body  # a header of years, under a note
    while fullness.get(best + 1) == fullness[best] and _is_title(*rows[best:]):
        best += 1
    return best


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell.strip()))


def _is_title(row: Row, below: Row, *body: Row) -> bool:
    """A full row of words over another is a title, if that one could be nothing but a header."""
    is_prose = any(len(cell.split()) > 2 or _TITLE_CELL.search(cell.strip()) for cell in row)
    names = [cell for cell in below if cell.strip()]
    are_names = len(set(names)) == len(names) and not any(
        is_unit(cell) or len(cell.split()) > 2 or not any(map(str.isalpha, cell)) for cell in names
    )
    recurs = any(cell and cell == other for each in body for cell, other in zip(below, each))
    return is_prose and are_names and not recurs


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("# ", "//")) and not row[0].startswith("# of ")


def _heads_with_years(row: Row) -> bool:
    numbers = list(filter(is_number_like, row))
    return len(numbers) > 1 and all(re.fullmatch(r"(18|19|20)\d\d", cell) for cell in numbers)


def is_data(first: Row, below: Sequence[Row]) -> bool:
    """Whether a would-be header has numbers over every column of numbers, as a row of data has."""
    over_numbers = [
        cell.strip()
        for place, cell in enumerate(first)
        if cell.strip() and any(is_number_like(r[place]) for r in below[:20] if place < len(r))
    ]
    if not over_numbers or not all(map(is_number_like, over_numbers)):
        return False
    if not all(cell.isdecimal() and len(cell) < 10 for cell in over_numbers):
        return True
    whole = list(map(int, over_numbers))
    are_years = all(1800 <= year < 2100 for year in whole)
    are_counted = len(whole) > 1 and whole == list(range(min(whole[0], 1), whole[-1] + 1)[:9999])
    return not (are_years or are_counted)


def tidy_name(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).strip("\ufeff\u200b").split())
    return re.sub(GUARD, r"\1", name)


def labels_rows(name: str) -> bool:
    return name in ("", "rownames", "row.names", "Unnamed: 0")


def usable_names(names: Sequence[str], places: Sequence[int]) -> dict[str, Doubt | None]:
    """Distinct names, with a doubt on each that had to be made up."""
    counts = Counter(names)
    usable: dict[str, Doubt | None] = {}
    for name, place in zip(names, places):
        if name and counts[name] == 1:
            usable[name] = None
            continue
        own = name if name and name not in usable else None
        own = own or unused_name(name or f"column_{place}", {*counts, *usable})
        fault = f"is one of {counts[name]} headed `{name}`" if name else "has no header"
        usable[own] = Doubt(
            "name",
            f"Column {place} of the file {fault}; for now it is called `{own}`.",
            f"Name it with `rename {typeable(own)} to NAME`, or `drop` it.",
        )
    return usable
