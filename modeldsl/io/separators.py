"""Works out what separates a file's cells, and rewrites for Arrow what it cannot split."""

from __future__ import annotations

import re
from collections import Counter

from modeldsl.io.roles import has_figures, shape

WIDE_SPACE = "  "  # columns that are lined up, whose cells may hold single spaces
NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
NAMES |= {" ": "spaces", WIDE_SPACE: "runs of spaces"}
_RUNS = {" ": r"[ \t]+", WIDE_SPACE: r"[ \t]{2,}|\t"}
_QUOTED = re.compile(rb'("[^"\n]*")')
_COMMENT = r"\s*(#($|[\s#])|// |% )"
_STAND_IN = "\x1f"


def likeliest(text: str) -> str:
    """The first of `NAMES` that cuts every line alike, or else nearly as many as any does."""
    bare = re.sub(r'(?<![^\s,;|"])"[^"]*"', '"', text)
    lines = [line for line in bare.splitlines() if line.strip() and not re.match(_COMMENT, line)]
    # One name over numbers such as 65,5, which are not R's row numbers and a value.
    are_decimals = all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines[1:])
    is_counted = all(line.startswith(f"{n},") for n, line in enumerate(lines[1:], 1))
    if are_decimals and not is_counted and not re.search("[,;|\t]", lines[0]):
        return ";" if "," in bare else ","
    cut = {separator: _cut_alike(lines, separator) for separator in NAMES if separator in bare}
    most = max(cut.values(), default=0)
    enough = most if most == len(lines) else 0.9 * most
    return next((separator for separator in cut if cut[separator] >= enough > 0), ",")


def _cut_alike(lines: list[str], separator: str) -> int:
    """How many lines it cuts into the commonest number of cells."""
    runs = _RUNS.get(separator)
    rows = [re.split(runs, line.strip()) if runs else line.split(separator) for line in lines]
    rows = [row for row in rows if row[1:]]
    if separator == "\t":  # one may stray among columns that spaces part
        rows = [row for row in rows if not re.search(r"\d\.? {2,}[-\d]", row[0])]
    widths = Counter(map(len, rows))
    if separator in "\t;" and len(rows) == len(lines):  # some rows may end early
        return len(rows)
    if not runs and (separator != "," or any(row[1][:1] != " " for row in rows)):
        return max(widths.values(), default=0)
    # Prose has spaces too, and after its commas, so it takes figures or quotes to show columns.
    shown = Counter(len(row) for row in rows if '"' in row or has_figures(shape(row[:50])))
    width, count = max(shown.items(), key=lambda pair: pair[1], default=(0, 0))
    return min(widths[width], count + 1) * (2 * count >= widths[width] > len(lines) / 8)


def delimiter(separator: str) -> str:
    """The one byte that separates cells in `plain` text."""
    return separator if separator.isascii() and separator not in _RUNS else _STAND_IN


def plain(text: bytes, separator: str) -> bytes:
    """The text with its `delimiter` between cells, and no space before a quote that opens one."""
    if separator in ("\t", *_RUNS) and b"\\" in text:  # R writes a quote inside quotes as \"
        text = re.sub(rb'\\"(?=[^\t\r\n]*")', b'""', text)
    mark = delimiter(separator).encode()
    # One byte is found far more quickly than a pattern, so those come first.
    is_spaced = b'"' in text and b" " in text and re.search(re.escape(mark) + b' +"', text)
    if separator == _STAND_IN or (delimiter(separator) != _STAND_IN and not is_spaced):
        return text
    parts = _QUOTED.split(text)
    outside = b"\0".join(parts[::2])
    if separator in _RUNS:
        outside = b"".join(line.strip() + b"\n" for line in outside.splitlines())
    pattern = _RUNS.get(separator, re.escape(separator) + r"(?: +(?=\x00))?")
    parts[::2] = re.sub(pattern.encode(), mark.replace(b"\\", b"\\\\"), outside).split(b"\0")
    return b"".join(parts)
