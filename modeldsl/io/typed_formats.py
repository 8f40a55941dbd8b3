"""Reads the formats that state their columns' types, each with its own library."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.numerals import as_float
from modeldsl.core.results import Notes
from modeldsl.io.decoding import decoded
from modeldsl.io.frames import frame_grid
from modeldsl.io.grid import Grid, Options, require_room

_WITH_GAPS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # floats would round them
# The formats that show a number as a moment, each with the moment 0 and the seconds in 1.
_SPSS_DATES = {"[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS": ("1582-10-14", 1)}
_SAS_DATES = {
    "DATETIME|DATEAMPM|DT|MDYAMPM|NLDATM|EURDFDT|..?8601D[NTXZ]": ("1960", 1),
    "(NL|WORD)?DAT|DAY|DD|DOW|MM[DY]|MON|YY|YEAR|QTR|WEEK|JUL|EURDF|..?8601DA": ("1960", 86_400),
}
_DURATIONS = "[DM]?TIME|TOD|HHMM|MMSS|HOUR|..?8601T"


def read_arrow(kind: str, path: Path, source: str, options: Options, notes: Notes) -> Grid:
    """Parquet or Feather: a file, or a folder of them."""
    import pyarrow.dataset

    parts = pyarrow.dataset.dataset(path, format=kind, partitioning="hive")
    require_room(source, parts.count_rows(), len(parts.schema))
    return frame_grid(parts.to_table().to_pandas(types_mapper=_WITH_GAPS.get))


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


def read_readstat(kind: str, path: Path, source: str, options: Options, notes: Notes) -> Grid:
    """SPSS's `sav`, or SAS's `sas7bdat`, which pandas misreads if R wrote it."""
    read = getattr(extra("pyreadstat", "spss"), f"read_{kind}")
    # pyreadstat would make a duration a time of day, so 25 hours would be 1.
    frame, about = read(str(path), disable_datetime_conversion=True)
    dates, assumed = _SPSS_DATES if kind == "sav" else _SAS_DATES, []
    for name, form in about.original_variable_types.items():
        if pattern := next((each for each in dates if re.match(each, form or "")), None):
            epoch, seconds = dates[pattern]
            since = (frame[name] * seconds).to_numpy(float).astype("m8[s]")
            frame[name] = np.datetime64(epoch, "s") + since
        elif re.match(_DURATIONS, form or ""):
            assumed.append(f"`{name}` in seconds")
    grid = _labelled_grid(frame, about.variable_value_labels, options, notes)
    return replace(grid, assumed=assumed)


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
