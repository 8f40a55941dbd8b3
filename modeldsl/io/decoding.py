"""Bytes to text, for data files and scripts alike."""

from __future__ import annotations

import logging

from modeldsl.core.errors import ScriptError

_HINT = (
    "If it is a spreadsheet, give it its own extension, such as .xlsx. If it is text, save it as "
    "UTF-8, or name its encoding, as in `encoding cp1250`, `shift_jis` or `utf-16le`."
)
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # it would print its complaint


def decoded(raw: bytes, source: str, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    if not encoding and raw.isascii() and b"\0" not in raw:  # it is text already
        return raw.decode(), "utf-8"
    from bs4 import UnicodeDammit

    tried = [encoding] if encoding else ["utf-8", "windows-1252"]
    found = UnicodeDammit(raw, user_encodings=tried)
    text, name = found.unicode_markup or "", found.original_encoding or ""
    is_other = encoding and len(found.tried_encodings) > 1
    if text and (found.contains_replacement_characters or is_other):
        raise ScriptError(
            f"{source} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}.", _HINT
        )
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ScriptError(f"{source} is not text: line {line} holds a NUL character.", _HINT)
    return text, name
