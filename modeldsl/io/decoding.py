"""Bytes to text, for data files and scripts alike."""

from __future__ import annotations

import gzip
from pathlib import Path
from typing import IO, cast

from modeldsl.core.errors import ScriptError


def opened(path: Path) -> IO[bytes]:
    """A file's bytes, unpacked if it is gzipped."""
    with path.open("rb") as file:
        is_gzip = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if is_gzip else path.open("rb")


def decoded(raw: bytes, source: str, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    from bs4 import UnicodeDammit

    tried = [encoding] if encoding else ["utf-8", "windows-1252"]
    found = UnicodeDammit(raw, user_encodings=tried)
    text, name = found.unicode_markup or "", found.original_encoding or ""
    if encoding and not name.startswith((encoding.lower(), "utf-16", "utf-32")):
        raise ScriptError(
            f"{source} cannot be read as {encoding} text.",
            "Try `encoding utf-8`, `utf-16`, `cp1252`, `cp1250` or `shift_jis`.",
        )
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ScriptError(
            f"{source} is not text: line {line} holds a NUL character.",
            "If it is a spreadsheet, give it its own extension, such as .xlsx. If it is text, "
            "save it again as UTF-8, or name its encoding, as in `encoding utf-16le`.",
        )
    return text, name
