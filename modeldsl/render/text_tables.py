"""Lays a table out in a terminal's width. Long text wraps first; then the table goes on below."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from modeldsl.core import phrasing
from modeldsl.core.results import Table
from modeldsl.render.cells import TextColumn, text_columns
from modeldsl.render.wrapping import wrapped

_GAP = "  "
_NARROWEST_TEXT = 24
_SCREEN = 60  # lines, past which the middle columns of the user's data are only counted
_FEWEST_PARTS = 2


def table_lines(table: Table, console: Console, width: int) -> Iterator[Text]:
    columns, margin = text_columns(table), "" if table.marked is None else "  "
    room = width - len(margin)
    widths = _widths(columns, room, table.is_data)
    parts = _parts(widths, room, table.keys)
    fitting = max(_FEWEST_PARTS, _SCREEN // (len(columns[0].cells) + 2))
    left_out = parts[fitting - 1 : -1] if table.is_data else []  # the last may hold the answer
    has_headings = any(column.heading.strip() for column in columns)
    for number, part in enumerate(part for part in parts if part not in left_out):
        shape = [(widths[place], columns[place].is_numeric) for place in part]
        if number:
            yield Text()
        if has_headings:
            yield from _row([columns[p].heading for p in part], shape, margin, "cyan", console)
        for row, cells in enumerate(zip(*(columns[place].cells for place in part))):
            lead, style = ("> ", "bold green") if row == table.marked else (margin, "")
            yield from _row(cells, shape, lead, style, console)
    if hidden := sum(len(part) - table.keys for part in left_out):
        yield Text(
            f"… and {phrasing.count(hidden, 'more column')} before these; `save` writes them all."
        )


def _widths(columns: Sequence[TextColumn], room: int, is_data: bool) -> list[int]:
    widths = [max(map(cell_len, [column.heading, *column.cells])) for column in columns]
    if not (wordy := [place for place, column in enumerate(columns) if not column.is_numeric]):
        return widths
    widest = max(wordy, key=widths.__getitem__)
    spare = room - sum(widths) - len(_GAP) * (len(widths) - 1) + widths[widest]
    wraps_well = not is_data and any(" " in cell for cell in columns[widest].cells)
    if wraps_well and spare >= _NARROWEST_TEXT:
        caps = {widest: spare}
    else:
        caps = dict.fromkeys(wordy, room // 2 - 1)
    return [min(width, caps.get(place, width)) for place, width in enumerate(widths)]


def _parts(widths: Sequence[int], room: int, keys: int) -> list[list[int]]:
    """The columns of each part. Every part starts with the key columns."""
    parts = [list(range(keys))]
    for place in range(keys, len(widths)):
        used = sum(widths[each] + len(_GAP) for each in parts[-1])
        if used + widths[place] > room and len(parts[-1]) > keys:
            parts.append(list(range(keys)))
        parts[-1].append(place)
    if len(parts) > 1 and len(parts[-1]) == keys + 1 and len(parts[-2]) > keys + 2:
        parts[-1].insert(keys, parts[-2].pop())  # no column is left on its own
    return parts


def _row(
    cells: Sequence[str], shape: Sequence[tuple[int, bool]], lead: str, style: str, console: Console
) -> Iterator[Text]:
    stacks = [_folded(cell, width, console) for cell, (width, _) in zip(cells, shape)]
    for depth in range(max(map(len, stacks))):
        padded = []
        for stack, (width, is_numeric) in zip(stacks, shape):
            text = stack[depth] if depth < len(stack) else ""
            padding = " " * (width - cell_len(text))
            padded.append(padding + text if is_numeric else text + padding)
        yield Text((" " * len(lead) if depth else lead) + _GAP.join(padded), style)


def _folded(cell: str, width: int, console: Console) -> list[str]:
    if cell_len(cell) <= width:
        return [cell]
    return [line.plain.rstrip() for line in wrapped(Text(cell), width, console)]
