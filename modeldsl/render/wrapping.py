"""Wraps text so that a name or a statement in backticks stays on one line, if it fits on one."""

from __future__ import annotations

import re

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

CODE = r"`[^`]+`"
_GLUE = "\uf8fe"  # a private character; rich would break at a no-break space


def wrapped(text: Text, width: int, console: Console) -> list[Text]:
    def glued(code: re.Match[str]) -> str:
        return code[0].replace(" ", _GLUE) if cell_len(code[0]) < 0.8 * width else code[0]

    text = text.copy()
    text.plain = re.sub(CODE, glued, text.plain)
    lines = list(text.wrap(console, width, overflow="fold"))
    for line in lines:
        line.plain = line.plain.replace(_GLUE, " ")
    return lines
