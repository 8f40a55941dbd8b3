"""Writes to streams, and to files so that each is the old one or the new one, never a mix."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO

from modeldsl.core.errors import ScriptError

Stamp = tuple[int, int, int] | None  # differs once a file has changed; None if there is no file

_own_files: ContextVar[dict[Path, Stamp] | None] = ContextVar("own_files", default=None)


def write(stream: IO[str], text: str) -> None:
    """A reader that has gone, as after `| head`, is no fault: there may still be files to save."""
    try:
        stream.write(text)
        stream.flush()
    except OSError as problem:
        with Path(os.devnull).open("wb") as nowhere:  # or Python's last flush would fail too
            os.dup2(nowhere.fileno(), stream.fileno())
        closed_pipe = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)
        if problem.errno not in closed_pipe:
            raise


def stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def real(path: Path) -> Path:
    """The path with its links followed. Unlike `Path.resolve`, it does not raise on a loop."""
    return Path(os.path.realpath(path))


@contextmanager
def rewriting() -> Iterator[dict[Path, Stamp]]:
    """For a script that runs again and again: it may replace what it wrote, if that is untouched.

    Gives the stamp of each file as it was written.
    """
    written: dict[Path, Stamp] = {}
    token = _own_files.set(written)
    try:
        yield written
    finally:
        _own_files.reset(token)


def check_not_input(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse to write over a file that is loaded or run, under any of its names."""
    if stamp(path) and any(stamp(other) and path.samefile(other) for other in inputs):
        raise ScriptError(
            f"{path.name} is loaded or run here, so it is not replaced.", "Use another name."
        )


def check_free(path: Path, replace: bool) -> None:
    if not path.parent.is_dir():
        raise ScriptError(f"There is no folder {path.parent}.", "Create it first, or use another.")
    if real(path).is_symlink():
        raise ScriptError(
            f"{path.name} is a link that leads back to itself.", "Remove it, or use another name."
        )
    if path.exists() and not path.is_file():
        raise ScriptError(
            f"{path.name} is a folder or a device, not a file.", "Give a file's name."
        )
    if path.exists() and not replace and (_own_files.get() or {}).get(real(path)) != stamp(path):
        raise ScriptError(
            f"{path.name} already exists.", "Add `replace` to overwrite it, or use another name."
        )


def write_atomically(path: Path, content: bytes, replace: bool) -> None:
    check_free(path, replace)
    target = real(path)  # through a link, to the file that it names
    draft = target.with_name(f".modeldsl-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
        if (own_files := _own_files.get()) is not None:
            own_files[target] = stamp(target)
    except OSError as problem:
        raise ScriptError(
            f"{path.name} could not be written: {problem.strerror or problem}.",
            "Nothing was changed. Check the space and permissions there, and close the file in "
            "other programs.",
        ) from None
    finally:
        if draft.exists():
            draft.unlink()
