"""Splits text into rows of cells, and works out what separates them."""

from __future__ import annotations

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator

from modeldsl.data.files.header import SEARCHED_ROWS, filled, is_number_like

NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


def records(text: str, separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each row that is not blank, after the lines on which it starts and ends."""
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


def first_rows(text: str, separator: str) -> list[tuple[int, int, list[str]]]:
    return list(itertools.islice(records(text, separator), SEARCHED_ROWS))


def likeliest(text: str) -> str:
    """The separator that cuts the most rows into one number of cells."""
    fits = {separator: _fit(text, separator) for separator in NAMES if separator in text}
    best = max(fits, key=fits.__getitem__, default=",")
    return best if fits and fits[best] > 0 else ","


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
    # Decimal commas cut every row evenly too, but not the header.
    is_headed = any(len(row) > 1 and not any(map(is_number_like, row)) for row in rows[:30])
    spread = sum(widths.values()) if separator != "," else agreeing
    return max(agreeing, 0.95 * spread) * (1 if is_headed else 0.92)
