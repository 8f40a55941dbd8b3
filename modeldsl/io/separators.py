"""Splits text into rows of cells, and works out what separates them."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from modeldsl.io.header import SEARCHED_ROWS, filled, is_number_like

Record = tuple[int, int, list[str]]  # the lines on which a row starts and ends, and its cells
NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


def records(text: str, separator: str) -> Iterator[Record]:
    """Each row that is not blank."""
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    ended = 0
    for row in reader:
        if not ended and separator == " " and row[:1] == ["#"]:  # as NumPy writes a header
            del row[0]
        if filled(row[:1]) or filled(row):
            yield ended + 1, reader.line_num, row
        ended = reader.line_num


def first_rows(text: str, separator: str) -> list[Record]:
    return list(itertools.islice(records(text, separator), SEARCHED_ROWS))


def likeliest(text: str) -> str:
    """The separator that cuts the most rows into one number of cells."""
    fits = {separator: _fit(text, separator) for separator in NAMES if separator in text}
    best = max(fits, key=fits.__getitem__, default=",")
    best = best if fits and fits[best] > 0 else ","
    return ";" if best == "," and _is_one_column_with_commas(text) else best


def _is_one_column_with_commas(text: str) -> bool:
    """One name over numbers such as 65,5, which are not R's row numbers and a value."""
    name, *cells = [line for line in text.splitlines()[:SEARCHED_ROWS] if line.strip()] or [""]
    wholes = [cell.partition(",")[0] for cell in cells]
    are_numbers = all(re.fullmatch(r"-?\d+(,\d+)?", cell) for cell in cells)
    is_counted = wholes == [str(n + 1) for n in range(len(wholes))]
    return are_numbers and not is_counted and not re.search("[,;]", name) and "," in text


def _fit(text: str, separator: str) -> float:
    try:
        rows = [row for *_, row in first_rows(text, separator)]
    except csv.Error:
        return 0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width, agreeing = widths.most_common(1)[0]
    if separator == " ":  # words have spaces too, so it takes numbers to show these are columns
        numbers = sum(any(map(is_number_like, row)) for row in rows if len(row) == width)
        is_quoted = '" "' in text.lstrip().partition("\n")[0]
        return (
            0.9 * max(agreeing, is_quoted * len(rows))
            if is_quoted or 2 * numbers >= len(rows)
            else 0
        )
    if separator != ",":
        return max(agreeing, 0.95 * sum(widths.values()))
    # Decimal commas cut every row evenly too, but not the header.
    is_headed = any(len(row) > 1 and not any(map(is_number_like, row)) for row in rows[:30])
    return agreeing * (1 if is_headed else 0.92)
