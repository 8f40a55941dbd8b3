"""Bytes to text, for data files and scripts alike."""

from __future__ import annotations

import gzip
from pathlib import Path
from typing import IO, cast

from modeldsl.core.errors import ScriptError

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "utf_16_le": "UTF-16", "utf_16_be": "UTF-16"}


def opened(path: Path) -> IO[bytes]:
    """A file's bytes, unpacked if it is gzipped."""
    with path.open("rb") as file:
        is_gzip = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if is_gzip else path.open("rb")


def decoded(raw: bytes, source: str, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    if encoding:
        try:
            return raw.decode(encoding).removeprefix("\ufeff"), "UTF-8"
        except (LookupError, UnicodeError):
            raise ScriptError(
                f"{source} cannot be read as {encoding} text.",
                "Try `encoding utf-8`, `utf-16`, `cp1252`, `cp1250` or `shift_jis`.",
            ) from None
    from charset_normalizer import from_bytes

    match = from_bytes(raw, cp_isolation=[*_ENCODINGS, "cp1252"], threshold=1.0).best()
    if match and 0 < str(match).count("\0") < len(raw) / 100:
        line = str(match).partition("\0")[0].count("\n") + 1
        raise ScriptError(
            f"Line {line} of {source} holds a NUL character, which text never does.",
            "The file is probably damaged. Export it again.",
        )
    if match is None or "\0" in str(match):
        raise ScriptError(
            f"{source} is not text in UTF-8, UTF-16 or Windows-1252.",
            "If it is a spreadsheet, give it its own extension, such as .xlsx. If it is text, "
            "save it as UTF-8, or name its encoding with `encoding`.",
        )
    return str(match).removeprefix("\ufeff"), _ENCODINGS.get(match.encoding, "Windows-1252")
