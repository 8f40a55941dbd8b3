"""Copies a packed file, a pipe or a download to a plain file, and stops if it would not fit."""

from __future__ import annotations

import bz2
import lzma
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.memory import available_memory, size
from modeldsl.io.grid import TOO_LARGE

_PACKED = re.compile(r"\.(gz|gzip|bz2|xz|zip)$", re.IGNORECASE)
_OPENERS: dict[bytes, Any] = {
    b"\x1f\x8b": partial(pa.input_stream, compression="gzip"),  # quicker than Python's
    b"BZh.1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_NO_TABLE = re.compile(
    r"(?i)(^|/)(\.|__MACOSX|~\$|readme|licen[cs]e)|(/|\.(md|pdf|html|docx?|names))$"
)
_MEMORY_PER_BYTE = 2  # the copy, which may itself be in memory, and the table made from it


def suffix_of(name: str) -> str:
    """The extension that tells the format: .csv for a.CSV.gz."""
    return PurePosixPath(_PACKED.sub("", name.lower())).suffix


@contextmanager
def unpacked(path: Path, source: str) -> Iterator[Path]:
    with ExitStack() as stack:
        start = stack.enter_context(path.open("rb")).read(8) if path.is_file() else b""
        opener = next((f for mark, f in _OPENERS.items() if re.match(mark, start)), None)
        if opener:
            name, stream = path.name, opener(path)
        elif path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            if len(names := [n for n in archive.namelist() if not _NO_TABLE.search(n)]) != 1:
                held = phrasing.listing(names or archive.namelist() or ["nothing"], 5)
                hint = "Unpack it, and load the file that you want."
                raise ScriptError(f"{source} holds {held}, not one table.", hint)
            name, stream = names[0], archive.open(names[0])
        else:
            yield path
            return
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        yield copied(stack.enter_context(stream), f"copy{suffix_of(name)}", source, folder)


def copied(
    stream: Any, name: str, source: str, folder: Path, watch: Callable[[int], object] = int
) -> Path:
    """`watch` is told the count of bytes so far."""
    free = available_memory()
    with (folder / name).open("wb") as file:
        while piece := stream.read1(1 << 20):
            file.write(piece)
            watch(file.tell())
            if file.tell() * _MEMORY_PER_BYTE > free:
                raise ScriptError(
                    f"{source} holds over {size(file.tell())}, which is too large to read in the "
                    f"{size(free)} of memory that is free.",
                    TOO_LARGE,
                )
    return folder / name
