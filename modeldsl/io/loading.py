"""Finds what `load` names, and hands it to the reader for its format."""

from __future__ import annotations

import glob
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from unicodedata import normalize

from modeldsl.core import phrasing, progress
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset, Stack
from modeldsl.io.delimited import read_delimited
from modeldsl.io.grid import Grid, Options
from modeldsl.io.json_records import read_json
from modeldsl.io.rds import read_r
from modeldsl.io.spreadsheets import read_spreadsheet
from modeldsl.io.stacking import common_style, stacked, style_of
from modeldsl.io.tables import to_dataset
from modeldsl.io.typed_formats import read_arff, read_arrow, read_readstat, read_stata
from modeldsl.io.unpacking import copied, suffix_of, unpacked

Reader = Callable[[Path, str, Options, Notes], Grid]
_KINDS: dict[str, tuple[str, Reader]] = {
    ".csv .tsv": ("delimited text", read_delimited),
    ".xlsx .xlsm .xlsb .xls .ods": ("a workbook", read_spreadsheet),
    ".json .jsonl .ndjson": ("JSON", read_json),
    ".parquet .pq": ("Parquet", partial(read_arrow, "parquet")),
    ".feather .arrow": ("Feather", partial(read_arrow, "feather")),
    ".sav .zsav": ("an SPSS file", partial(read_readstat, "sav")),
    ".dta": ("a Stata file", read_stata),
    ".sas7bdat": ("a SAS file", partial(read_readstat, "sas7bdat")),
    ".arff": ("ARFF", read_arff),
    ".rds .rdata .rda": ("an R data file", read_r),
}
_FORMATS = {suffix: kind for suffixes, kind in _KINDS.items() for suffix in suffixes.split()}
_CLAUSES: dict[str, list[Reader]] = {
    **{clause: [read_delimited, read_spreadsheet] for clause in ("skip", "through", "no_header")},
    "sheet": [read_spreadsheet, read_r],
    "separator": [read_delimited],
    "encoding": [read_delimited, read_json],
}
_ADDRESS = re.compile(r"https?://", re.IGNORECASE)


def load(written: str, folder: Path, options: Options, notes: Notes) -> Dataset:
    """A file, an address, or the files that match a `*`."""
    if _ADDRESS.match(written):
        from modeldsl.io.downloads import downloaded

        return _read_copy(partial(downloaded, written, _FORMATS), written, options, notes)
    if "*" in written and not locate(written, folder).exists():
        return _stack(written, folder, options, notes)
    return read(locate(written, folder), written, options, notes)


def files_of(written: str, folder: Path) -> list[Path]:
    """The local files that `load` reads for this path: none for an address, or if none is there."""
    if _ADDRESS.match(written):
        return []
    if (path := locate(written, folder)).exists():
        return sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    pattern = "*".join(map(glob.escape, str(path).split("*")))
    patterns = {pattern, normalize("NFD", pattern)}
    found = {Path(name) for each in patterns for name in glob.glob(each)}  # noqa: PTH207
    return sorted(p for p in found if p.is_file() and not p.name.startswith("~$"))  # Excel's locks


def locate(written: str, folder: Path) -> Path:
    if "\0" in written:
        raise ScriptError("A path cannot hold a NUL character.", "Type the path again.")
    if sys.getfilesystemencoding() == "ascii":  # the C locale; the disk's names are UTF-8
        written = os.fsdecode(written.encode(errors="surrogateescape"))
    if "\\" in written and not (folder / written).exists():  # a script written on Windows
        written = written.replace("\\", "/")
    path = Path.home() if written.startswith("~/") else folder
    for part in Path(written.removeprefix("~/")).parts:  # macOS stores é as e and an accent
        spellings = (path / each for each in (part, normalize("NFD", part), normalize("NFC", part)))
        path = next(filter(os.path.exists, spellings), path / part)
    return path


def read(path: Path, source: str, options: Options, notes: Notes) -> Dataset:
    if not os.path.exists(path):  # noqa: PTH110 - pathlib raises for a name that is too long
        others = {other.name for other in path.parent.glob("*")}
        guess = phrasing.did_you_mean(path.name, sorted(others))
        hint = "It is a link that leads nowhere." if path.name in others else guess
        hint = hint or f"It was looked for in {os.path.realpath(path.parent)}."
        raise ScriptError(f"There is no file {source}.", hint)
    if path.is_dir() and not _holds_parquet(path):
        raise ScriptError(f"{source} is a folder.", "Name a file in it, or stack several with `*`.")
    if path.is_fifo() or path.is_char_device():  # it can be read only once
        with path.open("rb") as pipe:
            return _read_copy(partial(copied, pipe, path.name, source), source, options, notes)
    progress.report(f"reading {source}")
    kind = "a packed file"
    try:
        with unpacked(path, source) as plain:
            suffix = ".parquet" if plain.is_dir() else suffix_of(plain.name)
            if suffix in (".7z", ".rar", ".tar", ".tgz", ".numbers", ".pdf", ".docx"):
                hint = "Unpack it, or export its table as CSV."
                raise ScriptError(f"{source} is in a format that modeldsl does not read.", hint)
            kind, reader = _FORMATS.get(suffix, _FORMATS[".csv"])
            for clause, takers in _CLAUSES.items():
                if getattr(options, clause) != getattr(Options, clause) and reader not in takers:
                    word = clause.replace("no_header", "header none")
                    raise ScriptError(
                        f"`{word}` does not apply: {source} is {kind}.", "Leave it out."
                    )
            grid = reader(plain, source, options, notes)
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
    part = (options.sheet, options.skip, options.no_header)
    origin = (path.resolve(), stat.st_size, stat.st_mtime_ns, *part)
    return replace(to_dataset(grid, source, options, notes), origin=origin)


def _holds_parquet(folder: Path) -> bool:
    parts = (part for part in folder.rglob("[!._]*") if part.is_file())
    return folder.suffix == ".parquet" or suffix_of(next(parts, Path()).name) in (".parquet", ".pq")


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
        notes += [
            replace(n, text=n.text if path.name in n.text else f"In {path.name}: {n.text}")
            for n in said[place]
        ]
    notes.say(f"Stacked {phrasing.listing(f'{p.name} ({len(p):,} rows)' for p in parts)}.")
    return replace(stacked(parts, options), origin=Stack.of(parts))


def _read_copy(
    copy: Callable[[Path], Path], source: str, options: Options, notes: Notes
) -> Dataset:
    with tempfile.TemporaryDirectory() as folder:
        data = read(path := copy(Path(folder)), source, options, notes)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "blake2b").hexdigest()
    return replace(data, origin=(digest, options.sheet, options.skip, options.no_header))
