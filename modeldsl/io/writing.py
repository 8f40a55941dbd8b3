"""Writes to streams, and to files so that each is the old one or the new one, never a mix."""

from __future__ import annotations

import os
import secrets
import shutil
from pathlib import Path
from typing import IO

from modeldsl.core.errors import ScriptError


def write(stream: IO[str], text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except BrokenPipeError:  # as after `| head`; the script may still have files to save
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def check_free(path: Path, replace: bool) -> None:
    if not path.parent.is_dir():
        raise ScriptError(f"There is no folder {path.parent}.", "Create it first, or use another.")
    if path.exists() and not path.is_file():
        raise ScriptError(
            f"{path.name} is a folder or a device, not a file.", "Give a file's name."
        )
    if path.exists() and not replace:
        raise ScriptError(
            f"{path.name} already exists.", "Add `replace` to overwrite it, or use another name."
        )


def write_atomically(path: Path, content: bytes, replace: bool) -> None:
    check_free(path, replace)
    target = path.resolve()  # through a link, to the file that it names
    draft = target.with_name(f".modeldsl-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as problem:
        raise ScriptError(
            f"{path.name} could not be written: {problem.strerror or problem}.",
            "Nothing was changed. Check the space and permissions there, and close the file in "
            "other programs.",
        ) from None
    finally:
        if draft.exists():
            draft.unlink()
