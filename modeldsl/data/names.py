"""How a written name finds a column."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import PurePosixPath

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError, Span
from modeldsl.syntax.printing import written_name


@lru_cache(maxsize=65536)
def folded(name: str) -> str:
    return re.sub(r"[\s_.\-]", "", name).casefold() or name


def find_column(name: str, columns: Collection[str], span: Span | None = None) -> str | None:
    """The exact name, or else the one that differs only in case and punctuation."""
    if name in columns:
        return name
    alike = [column for column in columns if folded(column) == folded(name)]
    if len(alike) > 1:
        choices = phrasing.listing((f"`{column}`" for column in alike), last="or")
        raise ScriptError(f"`{name}` could mean {choices}.", "Write the name exactly.", span)
    return alike[0] if alike else None


def column_suggestion(name: str, columns: Collection[str]) -> str:
    if nearest := phrasing.closest(name, columns):
        return f"Did you mean `{nearest}`?" + (
            " It needs the backticks." if written_name(nearest) != nearest else ""
        )
    if not columns:
        return "It has no columns yet: make one with `let`."
    return f"The columns are {phrasing.listing(map(written_name, columns), 20)}."


def typeable(name: str) -> str:
    """A spelling that finds the column, without backticks where `_` for a space will do."""
    joined = re.sub(r"[ -]", "_", name)
    return joined if written_name(joined) == joined else written_name(name)


def name_after_file(path: str) -> str:
    file = re.split(r"[/\\]", path.partition("?")[0].rstrip("/"))[-1]
    stem = PurePosixPath(re.sub(r"(?i)\.(gz|gzip|bz2|xz|zip)$", "", file) or "data").stem
    return re.sub(r"[\s*.()-]+", "_", stem).strip("_") or "data"


def unused_name(name: str, taken: Collection[str]) -> str:
    candidate, suffix = name, 1
    while candidate in taken:
        suffix += 1
        candidate = f"{name}_{suffix}"
    return candidate
