"""What people are shown of a result. On wide data, what is repeated is gathered up."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from modeldsl.core import phrasing
from modeldsl.core.results import Block, Facts, Note, Paragraph, Result
from modeldsl.render.wrapping import CODE

_MOST_FACT_LINES = 24
_MOST_ALIKE = 3
_PARTICULARS = re.compile(rf'{CODE}|"[^"]*"|-?\d[\d,.]*(?:e[-+]\d+)?')


def blocks_of(result: Result) -> Iterator[Block]:
    for kind, run in itertools.groupby(result.view(), type):
        blocks = list(run)
        if kind is Facts and result.tables and len(blocks) > _MOST_FACT_LINES + 2:
            rest = len(blocks) - _MOST_FACT_LINES
            blocks[_MOST_FACT_LINES:] = [Paragraph(f"… and {rest:,} more; `save` writes them all.")]
        yield from blocks


def gathered(notes: Sequence[Note]) -> Iterator[Note]:
    """Of many notes that differ only in names and figures, the first, and what the rest are of."""
    alike: dict[tuple[str, str], list[Note]] = {}
    for note in notes:
        shape = _PARTICULARS.sub("", note.text) if re.search(CODE, note.text) else note.text
        alike.setdefault((note.level, shape), []).append(note)
    for first, *rest in alike.values():
        if len(rest) < _MOST_ALIKE:
            yield from (first, *rest)
            continue
        names = dict.fromkeys(re.findall(CODE, note.text)[0] for note in rest)
        more = f"There are {len(rest):,} more like this, about {phrasing.listing(names, 12)}."
        yield Note(first.level, f"{first.text} {more}")
