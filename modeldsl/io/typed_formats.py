"""Reads the formats that state their columns' types, each with its own library."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd
import pyarrow as pa

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.numerals import as_float
from modeldsl.core.results import Notes
from modeldsl.io.decoding import decoded
from modeldsl.io.frames import frame_grid as frame_grid
from modeldsl.io.grid import Grid, Options, require_room

_WITH_GAPS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # floats would round them
_SPSS_DATES = ("DATE", "ADATE", "EDATE", "JDATE", "SDATE", "QYR", "MOYR", "WKYR", "YMDHMS")
_SPSS_EPOCH = 12_219_379_200  # seconds from 14 October 1582 to 1970


def read_arrow(kind: str, path: Path, source: str, options: Options, notes: Notes) -> Grid:
    """Parquet or Feather: a file, or a folder of them."""
    import pyarrow.dataset

    parts = pyarrow.dataset.dataset(path, format=kind, partitioning="hive")
    require_room(parts.count_rows(), len(parts.schema), source)
    return frame_grid(parts.to_table().to_pandas(types_mapper=_WITH_GAPS.get))


def read_sas(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    # pandas misreads, with no error, the files that R's haven writes.
    read = partial(extra("pyreadstat", "spss").read_sas7bdat, str(path))
    frame, _ = read()
    times = [name for name in frame if pd.api.types.infer_dtype(frame[name]) == "time"]
    if times:  # as times of day, 25 hours would be 1
        frame[times] = read(usecols=times, disable_datetime_conversion=True)[0][times]
    return replace(frame_grid(frame), assumed=[f"`{name}` in seconds" for name in times])


def read_arff(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    from sklearn.externals import _arff  # liac-arff; SciPy's reader takes no text or sparse rows

    text, _ = decoded(path.read_bytes(), source)
    content = _arff.loads(re.sub(r"(?im)^(@attribute\s+('.*?'|\S+)\s+)date\b.*", r"\1string", text))
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    levels = {
        n: pd.CategoricalDtype(kind) for n, kind in content["attributes"] if type(kind) is list
    }
    return frame_grid(frame.astype(levels))


def read_stata(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    with pd.read_stata(path, iterator=True, convert_categoricals=False) as reader:
        frame, label_sets = reader.read(), reader.value_labels()
        # pandas keeps private which set of labels each column uses.
        labels = {name: label_sets.get(used) for name, used in zip(frame, reader._lbllist)}
    return _labelled_grid(frame, labels, options, notes)


def read_spss(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    # pyreadstat would make a duration a time of day, so 25 hours would be 1.
    frame, about = extra("pyreadstat", "spss").read_sav(str(path), disable_datetime_conversion=True)
    assumed = []
    for name, form in about.original_variable_types.items():
        if form.startswith(_SPSS_DATES):
            frame[name] = (frame[name] - _SPSS_EPOCH).to_numpy().astype("M8[s]")
        elif form.startswith(("TIME", "DTIME", "MTIME")):
            assumed.append(f"`{name}` in seconds")
    return replace(
        _labelled_grid(frame, about.variable_value_labels, options, notes), assumed=assumed
    )


def _labelled_grid(
    frame: pd.DataFrame, labels: dict[str, Any], options: Options, notes: Notes
) -> Grid:
    gaps = [as_float(mark) for mark in options.missing or ()]
    for name, meaning in filter(lambda pair: pair[1], labels.items()):
        frame[name] = labelled(frame[name].mask(frame[name].isin(gaps)), meaning)
        used = frame[name][frame[name].isin(list(meaning))]
        if used.dtype.kind in "fiu" and len(used):
            some = (f"{phrasing.exact(code)} ({meaning[code]})" for code in sorted(used.unique()))
            notes.say(
                f"`{name}` stays a number, as only some of its values have labels: "
                f"{phrasing.listing(some, 4)}. Use `missing` for any that marks a gap."
            )
    return frame_grid(frame)


def labelled(codes: pd.Series, meaning: Mapping[Any, str]) -> pd.Series:
    """Codes become a category, in their order, if each has a label. Shared labels get the code."""
    used = sorted(codes.dropna().unique()) if meaning else []
    if not used or not all(code in meaning for code in used):
        return codes
    uses = Counter(meaning[code] for code in used)
    levels = {
        c: meaning[c] + f" ({str(c).removesuffix('.0')})" * (uses[meaning[c]] > 1) for c in used
    }
    return codes.map(levels).astype(pd.CategoricalDtype(list(levels.values())))


def extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise ScriptError(
            f"Reading this format needs the package {module}, which is not installed.",
            f'Run `pip install {module}`, or install modeldsl with its extra: `".[{extra}]"`.',
        ) from None
