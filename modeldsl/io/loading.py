"""Finds what `load` names, and hands it to the reader for its format."""

from __future__ import annotations

import glob
import http.client
import os
import re
import sys
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from modeldsl.core import phrasing, progress
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset
from modeldsl.io import typed_formats
from modeldsl.io.delimited import read_delimited
from modeldsl.io.grid import Grid, Options
from modeldsl.io.json_records import read_json
from modeldsl.io.rds import read_rds
from modeldsl.io.spreadsheets import read_spreadsheet
from modeldsl.io.stacking import common_style, stacked, style_of
from modeldsl.io.tables import to_dataset

TIMEOUT_SECONDS = 30.0

Reader = Callable[[Path, str, Options, Notes], Grid]
_TEXT: tuple[str, Reader] = ("delimited text", read_delimited)
_FORMATS: dict[str, tuple[str, Reader]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), ("a workbook", read_spreadsheet)),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), ("JSON", read_json)),
    **dict.fromkeys((".parquet", ".pq"), ("Parquet", typed_formats.read_parquet)),
    **dict.fromkeys((".sav", ".zsav"), ("an SPSS file", typed_formats.read_spss)),
    ".dta": ("a Stata file", typed_formats.read_stata),
    ".rds": ("an RDS file", read_rds),
}
_OTHER_FORMATS = {
    **dict.fromkeys((".rdata", ".rda"), "In R, save the one data frame with saveRDS()."),
    **dict.fromkeys((".zip", ".7z", ".bz2", ".xz"), "Unpack it, and load the file inside."),
    **dict.fromkeys((".numbers", ".sas7bdat", ".feather", ".pdf", ".docx"), "Export it as CSV."),
}


def load(written: str, folder: Path, options: Options, notes: Notes) -> Dataset:
    """A file, an address, or the files that match a `*`. It is named after its stem."""
    if re.match(r"https?://", written, re.IGNORECASE):
        data = _download(written, options, notes)
    elif "*" in written and not locate(written, folder).exists():
        data = _stack(written, folder, options, notes)
    else:
        data = read(locate(written, folder), written, options, notes)
    return replace(data, name=_default_name(written))


def files_of(written: str, folder: Path) -> list[Path]:
    """The local files that `load` reads for this path: none for an address, or if none is there."""
    if re.match(r"https?://", written, re.IGNORECASE):
        return []
    path = locate(written, folder)
    if path.is_dir():
        return sorted(part for part in path.rglob("*") if part.is_file())
    if path.exists():
        return [path]
    pattern = "*".join(map(glob.escape, str(path).split("*")))
    return sorted(path for found in glob.glob(pattern) if (path := Path(found)).is_file())  # noqa: PTH207


def locate(written: str, folder: Path) -> Path:
    if "\0" in written:
        raise ScriptError("A path cannot hold a NUL character.", "Type the path again.")
    if sys.getfilesystemencoding() == "ascii":  # the C locale; the disk's names are UTF-8
        written = os.fsdecode(written.encode(errors="surrogateescape"))
    path = folder / (Path.home() / written[2:] if written.startswith("~/") else written)
    # A script written on Windows should run elsewhere too.
    return path if "\\" not in written or path.exists() else folder / written.replace("\\", "/")


def _default_name(written: str) -> str:
    file = re.split(r"[/\\]", written.partition("?")[0])[-1]
    stem = PurePosixPath(file.removesuffix(".gz") or "data").stem
    return re.sub(r"[\s*.()-]+", "_", stem).strip("_") or "data"


def read(path: Path, source: str, options: Options, notes: Notes) -> Dataset:
    if path.is_dir():
        raise ScriptError(f"{source} is a folder.", "Name a file in it, or stack several with `*`.")
    if not path.exists():
        guess = phrasing.did_you_mean(path.name, (other.name for other in path.parent.glob("*")))
        hint = guess or f"It was looked for in {path.parent.resolve()}."
        raise ScriptError(f"There is no file {source}.", hint)
    if path.is_fifo():  # it can be read only once
        with path.open("rb") as pipe:
            return _read_bytes(pipe.read(), "", source, options, notes)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _OTHER_FORMATS:
        raise ScriptError(
            f"{source} is in a format that modeldsl does not read.", _OTHER_FORMATS[suffix]
        )
    kind, reader = _FORMATS.get(suffix, _TEXT)
    _check_clauses(options, reader, source, kind)
    progress.report(f"reading {source}")
    try:
        grid = reader(path, source, options, notes)
    except (ScriptError, MemoryError):
        raise
    except PermissionError:
        raise ScriptError(
            f"{source} may not be read.", "Check its permissions, and close it in other programs."
        ) from None
    except Exception as problem:  # each library has its own errors for a damaged file
        raise ScriptError(
            f"{source} cannot be read as {kind}.",
            "It may be damaged, cut short, locked with a password, or of another format than its "
            "extension says. Save it again, as CSV if need be.",
        ) from problem
    stat = path.stat()
    origin = (path.resolve(), stat.st_size, stat.st_mtime_ns, options.sheet, options.skip)
    return replace(to_dataset(grid, source, options, notes), origin=origin)


def _check_clauses(options: Options, reader: Reader, source: str, kind: str) -> None:
    readers = {
        "sheet": [read_spreadsheet],
        "separator": [read_delimited],
        "skip": [read_delimited, read_spreadsheet],
        "encoding": [read_delimited, read_json],
    }
    for clause, takers in readers.items():
        if getattr(options, clause) is not None and reader not in takers:
            raise ScriptError(f"`{clause}` does not apply: {source} is {kind}.", "Leave it out.")


def _stack(written: str, folder: Path, options: Options, notes: Notes) -> Dataset:
    paths = files_of(written, folder)
    if not paths:
        raise ScriptError(f"No file matches {written}.", f"Paths start from {folder.resolve()}.")
    said = [Notes() for _ in paths]
    parts = [read(path, path.name, options, own) for path, own in zip(paths, said)]
    style = common_style(parts)
    for place, path in enumerate(paths):
        if (style.decimal == "," or style.dates) and style_of(parts[place]) != style:
            said[place].clear()  # what some files show holds for the rest, so it is read again
            parts[place] = read(path, path.name, replace(options, precedent=style), said[place])
        notes += said[place]
    notes.say(f"Stacked {phrasing.listing(f'{p.name} ({len(p):,} rows)' for p in parts)}.")
    return replace(stacked(parts, options), origin=tuple(part.origin for part in parts))


def _download(address: str, options: Options, notes: Notes) -> Dataset:
    hint = "Check the address and your connection, or download the file and load that."
    progress.report(f"fetching {address}")
    try:
        quoted = urllib.parse.quote(address, safe="%/:=&?~#+!$,;'@()*[]")
        with urllib.request.urlopen(quoted, timeout=TIMEOUT_SECONDS) as response:
            content = response.read()
    except urllib.error.HTTPError as problem:
        raise ScriptError(f"{address} answered {problem.code} {problem.reason}.", hint) from None
    except (OSError, ValueError, http.client.HTTPException) as problem:
        reason = getattr(problem, "reason", problem)
        if isinstance(reason, TimeoutError):
            reason = f"no answer in {phrasing.number(TIMEOUT_SECONDS)} seconds"
        elif isinstance(reason, http.client.IncompleteRead):
            reason = "the download was cut short"
        said = getattr(reason, "strerror", None) or reason
        raise ScriptError(f"{address} could not be fetched: {said}.", hint) from None
    suffix = PurePosixPath(urllib.parse.urlsplit(address).path).suffix.lower()
    return _read_bytes(content, suffix if suffix in _FORMATS else "", address, options, notes)


def _read_bytes(
    content: bytes, suffix: str, source: str, options: Options, notes: Notes
) -> Dataset:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "copy" + suffix)
        path.write_bytes(content)
        data = read(path, source, options, notes)
    return replace(data, origin=(hash(content), options.sheet, options.skip))
