"""The bytes of a .model file: JSON, with a version and a checksum around the model."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from modeldsl import __version__
from modeldsl.core.errors import ScriptError
from modeldsl.export.stored.entries import Entry, Malformed, plain
from modeldsl.export.stored.models import read_model, write_model
from modeldsl.models.stored_model import StoredModel

FORMAT = "modeldsl model"
VERSION = 1  # it rises when an earlier release would misread a file
_AGAIN = "Copy it again, or run the script that saved it."


def model_bytes(model: StoredModel) -> bytes:
    entries = plain(write_model(model))
    head = {"format": FORMAT, "version": VERSION, "written_by": f"modeldsl {__version__}"}
    whole = head | entries | {"checksum": checksum(head | entries)}
    lines = (f"{json.dumps(k)}: {json.dumps(v, ensure_ascii=False)}" for k, v in whole.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode(errors="backslashreplace")


def checksum(entries: dict[str, Any]) -> str:
    """Of the values alone, so that a tool may lay the JSON out anew."""
    content = json.dumps({key: value for key, value in entries.items() if key != "checksum"})
    values = json.loads(content, parse_int=float)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def model_from(content: bytes, file: str, name: str) -> StoredModel:
    try:
        entries = json.loads(content, parse_int=float)
    except (ValueError, RecursionError):
        if FORMAT.encode() not in content[:200] and content.strip(b"{ \n\r"):
            raise _not_a_model(file) from None
        raise ScriptError(f"{file} is damaged: it is cut short, or not JSON.", _AGAIN) from None
    if not isinstance(entries, dict) or entries.get("format") != FORMAT:
        raise _not_a_model(file)
    try:
        whole = Entry(entries)
        if (version := whole["version"].whole(1)) > VERSION:
            raise ScriptError(
                f"{file} is in version {version} of the format, which is newer than this release "
                f"of modeldsl reads ({VERSION}).",
                "Upgrade modeldsl.",
            )
        model = read_model(whole, name)
        if whole["checksum"].text() != checksum(entries):
            raise Malformed("its content has changed since it was saved")
    except Malformed as fault:
        raise ScriptError(f"{file} is damaged: {fault}.", _AGAIN) from None
    return model


def _not_a_model(file: str) -> ScriptError:
    hint = "`load` reads those that `save to NAME.model` wrote. If it is data, rename it."
    return ScriptError(f"{file} is not a modeldsl model file.", hint)
