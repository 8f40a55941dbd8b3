"""Reads an R data frame, with the column classes that the rdata package leaves raw."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.io.frames import frame_grid
from modeldsl.io.grid import Grid, Options
from modeldsl.io.typed_formats import extra, labelled

Attributes = Mapping[str, Any]


def read_r(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    rdata = extra("rdata", "rds")
    parsed, assumed = rdata.parser.parse_file(path), list[str]()
    classes = dict(rdata.conversion.DEFAULT_CLASS_MAP) | {
        "Date": lambda days, _: pd.to_datetime(_floats(days), unit="D"),
        "POSIXct": partial(_clock_times, assumed),
        "POSIXlt": _broken_down_times,
        "integer64": _wide_integers,
        "ts": lambda values, _: values,
        "factor": _factor,
        "ordered": _factor,
        "haven_labelled": _haven_labelled,
    }
    convert = partial(
        rdata.conversion.convert, constructor_dict=classes, default_encoding=parsed.extra.encoding
    )
    objects, link = {"": parsed.object}, parsed.object
    while link.tag is not None:  # an .RData file is a chain of named objects
        objects[str(convert(link.tag))], link = link.value
    about = {name: convert(each.attributes) for name, each in objects.items() if each.info.object}
    frames = [name for name in about if "data.frame" in list(about[name].get("class", ()))]
    if not frames:
        raise ScriptError(
            f"{source} does not hold a data frame.", "In R, use saveRDS(as.data.frame(x), file)."
        )
    if len(chosen := [name for name in frames if options.sheet in (name, None)]) != 1:
        names = phrasing.listing(frames, 20)
        raise ScriptError(
            f"The data frames in {source} are {names}.", "Choose one with `sheet NAME`."
        )
    attributes = about[chosen[0]]
    # Column by column, since rdata keeps only one of two that share a name.
    columns = map(convert, objects[chosen[0]].value)
    parts = [part for pair in zip(attributes["names"], columns) for part in _flattened(*pair)]
    frame = pd.DataFrame(dict(enumerate(values for _, values in parts)))
    frame.columns = [name for name, _ in parts]
    if attributes["row.names"].dtype.kind != "i":
        frame.index = attributes["row.names"]
    return replace(frame_grid(frame), assumed=assumed[:1])


def _floats(values: Any) -> Any:
    return np.ma.filled(np.ma.asarray(values).astype(float), np.nan)


def _flattened(name: str, values: Any) -> list[tuple[str, Any]]:
    """A matrix column, as `scale` makes, becomes a column for each of its own; a list, text."""
    if isinstance(values, list | dict):
        cells = values.values() if isinstance(values, dict) else values
        return [(name, [" ".join(map(str, np.ravel(cell))) for cell in cells])]
    if values.ndim == 2:
        parts = np.asarray(values).T
        return [(f"{name}.{n}" if len(parts) > 1 else name, p) for n, p in enumerate(parts, 1)]
    if np.ma.is_masked(values):
        values = pd.array(_floats(values), "boolean" if values.dtype == bool else "Float64")
    return [(name, values.to_numpy() if hasattr(values, "coords") else values)]


def _clock_times(assumed: list[str], seconds: Any, about: Attributes) -> Any:
    """As R shows them: in their own time zone, or with none, in this computer's."""
    if not (zone := str(next(iter(about.get("tzone", ())), ""))):
        assumed.append("this computer's time zone for times that name none, as R does")
    return pd.to_datetime(_floats(seconds), unit="s", utc=True).tz_convert(zone or "tzlocal()")


def _broken_down_times(parts: Attributes, about: Attributes) -> Any:
    units = {"year": "year", "month": "mon", "day": "mday", "h": "hour", "m": "min", "s": "sec"}
    starts = {"year": 1900, "month": 1}
    fields = {unit: _floats(parts[own]) + starts.get(unit, 0) for unit, own in units.items()}
    return pd.to_datetime(pd.DataFrame(fields), errors="coerce").array


def _wide_integers(stored: Any, about: Attributes) -> Any:
    whole = np.asarray(stored, np.float64).view(np.int64)
    return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)


def _factor(codes: Any, about: Attributes) -> Any:
    levels = [level for level in about["levels"] if level is not None]
    labels = np.array([None, *about["levels"]], object)[np.ma.filled(codes, 0)]
    return pd.Categorical(labels, levels, ordered="ordered" in list(about["class"]))


def _haven_labelled(codes: Any, about: Attributes) -> Any:
    values = pd.Series(codes if codes.dtype.kind in "UO" else _floats(codes))
    values = values.mask(values.isin(list(about.get("na_values", ()))))
    if "na_range" in about:
        values = values.mask(values.between(*about["na_range"]))
    named = about.get("labels")
    names = next(iter(getattr(named, "coords", {}).values()), None)
    meaning = {} if names is None else dict(zip(named.to_numpy(), names.to_numpy()))  # type: ignore[union-attr]
    return labelled(values, meaning).array
