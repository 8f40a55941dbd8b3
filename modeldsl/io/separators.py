"""Works out what separates a file's cells, and rewrites for Arrow what it cannot split."""

from __future__ import annotations

import re
from collections import Counter

from modeldsl.io.shapes import NUMBER, kind

WIDE_SPACE = "  "  # columns that are lined up, whose cells may hold single spaces
NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
NAMES[WIDE_SPACE] = "runs of spaces"
_RUNS = {" ": r"[ \t]+", WIDE_SPACE: r"[ \t]{2,}|\t"}
_QUOTED = re.compile(rb'("[^"\n]*")')
_COMMENT = r"\s*(#($|[\s#])|// |% )"
_STAND_IN = "\x1f"


def likeliest(text: str) -> str:
    """The separator that cuts the most lines into one number of cells."""
    bare = re.sub(r'(?<![^\s,;|"])"[^"]*"', '"', text)
    lines = [line for line in bare.splitlines() if line.strip() and not re.match(_COMMENT, line)]
    fits = {separator: _fit(lines, separator) for separator in NAMES if separator in bare}
    fits.setdefault(",", 0)
    best = max(fits, key=fits.__getitem__)
    # One name over numbers such as 65,5, which are not R's row numbers and a value.
    are_decimals = all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines[1:])
    is_counted = all(line.startswith(f"{n},") for n, line in enumerate(lines[1:], 1))
    if best == "," and are_decimals and not is_counted and "," not in lines[0]:
        return ";"
    return best if fits[best] else ","


def _fit(lines: list[str], separator: str) -> float:
    runs = _RUNS.get(separator)
    rows = [re.split(runs, line.strip()) if runs else line.split(separator) for line in lines]
    numbered = Counter(len(row) for row in rows if row[1:] and NUMBER in map(kind, row[:50]))
    if not (widths := Counter(len(row) for row in rows if row[1:])):
        return 0
    if runs and len(rows[0]) > 1 and set(rows[0]) == {'"'}:
        return 0.9 * len(rows)
    if runs:  # words have spaces too, so without quotes it takes numbers to show these are columns
        width, count = max(numbered.items(), key=lambda pair: pair[1], default=(0, 0))
        # A header with no other separator, that is as wide as every row, outweighs 1,234 or a tab.
        has_others = re.search(r"[,;|\t]", lines[0]) or re.search(r"[,;|]\s", "\n".join(lines))
        share = 1.05 if widths[width] == len(rows) > count and not has_others else 0.9
        return share * widths[width] * (2 * count >= widths[width] > len(rows) / 8)
    width, agreeing = widths.most_common(1)[0]
    if separator == ",":  # decimal commas cut every row evenly too, but not the header
        is_prose = not numbered and all(cell[:1] == " " for row in rows for cell in row[1:])
        return agreeing * (0.3 if is_prose else 1 if numbered[width] < agreeing else 0.92)
    spaced = (bool(re.search(r"\d\.? {2,}[-\d]", line)) for line in lines)
    is_stray_tab = separator == "\t" and sum(spaced) > len(lines) / 2
    return max(agreeing, 0.95 * widths.total()) * (0.5 if is_stray_tab else 1)


def delimiter(separator: str) -> str:
    """The one byte that separates cells in `plain` text."""
    return separator if separator.isascii() and separator not in _RUNS else _STAND_IN


def plain(text: bytes, separator: str) -> bytes:
    """The text with its `delimiter` between cells, and no space before a quote that opens one."""
    if separator in ("\t", *_RUNS) and b"\\" in text:  # R writes a quote inside quotes as \"
        text = re.sub(rb'\\"(?=[^\t\r\n]*")', b'""', text)
    mark = delimiter(separator).encode()
    # One byte is found far more quickly than two, so those come first.
    is_spaced = all(part in text for part in (b'"', b" ", b' "', mark + b" "))
    if separator == _STAND_IN or (delimiter(separator) != _STAND_IN and not is_spaced):
        return text
    parts = _QUOTED.split(text)
    outside = b"\0".join(parts[::2])
    if separator in _RUNS:
        outside = b"".join(line.strip() + b"\n" for line in outside.splitlines())
    pattern = _RUNS.get(separator, re.escape(separator) + r"(?: +(?=\x00))?")
    parts[::2] = re.sub(pattern.encode(), mark.replace(b"\\", b"\\\\"), outside).split(b"\0")
    return b"".join(parts)
