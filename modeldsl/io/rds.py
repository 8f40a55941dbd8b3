"""Reads an R data frame, with the column classes that the rdata package leaves raw."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.io.grid import Grid, Options
from modeldsl.io.typed_formats import extra, frame_grid, labelled

Attributes = Mapping[str, Any]


def read_rds(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    rdata = extra("rdata", "rds")
    classes = dict(rdata.conversion.DEFAULT_CLASS_MAP)
    plain_frame = classes["data.frame"]
    classes |= {
        "data.frame": lambda columns, about: plain_frame(_flattened(columns), about),
        "Date": lambda days, _: pd.to_datetime(_floats(days), unit="D"),
        "POSIXct": _clock_times,
        "integer64": _wide_integers,
        "ts": lambda values, _: values,
        "factor": _factor,
        "ordered": _factor,
        "haven_labelled": _haven_labelled,
    }
    frame = rdata.read_rds(path, constructor_dict=classes)
    if not isinstance(frame, pd.DataFrame):
        raise ScriptError(
            f"{source} does not hold a data frame.", "In R, use saveRDS(as.data.frame(x), file)."
        )
    return frame_grid(frame)


def _floats(values: Any) -> Any:
    return np.ma.filled(np.ma.asarray(values).astype(float), np.nan)


def _flattened(columns: Mapping[str, Any]) -> dict[str, Any]:
    """A matrix column, as `scale` makes, becomes a column for each of its own; a list, text."""
    flat = {}
    for name, values in columns.items():
        if isinstance(values, list):
            flat[name] = np.array([" ".join(map(str, np.ravel(cell))) for cell in values])
        elif getattr(values, "ndim", 1) == 2:
            parts = np.asarray(values).T
            flat |= {f"{name}.{n}" if len(parts) > 1 else name: p for n, p in enumerate(parts, 1)}
        else:
            flat[name] = values.to_numpy() if hasattr(values, "coords") else values
    return flat


def _clock_times(seconds: Any, about: Attributes) -> Any:
    zone = str(next(iter(about.get("tzone", ())), "")) or "UTC"
    return pd.to_datetime(_floats(seconds), unit="s", utc=True).tz_convert(zone).tz_localize(None)


def _wide_integers(stored: Any, about: Attributes) -> Any:
    whole = np.asarray(stored, np.float64).view(np.int64)
    return np.where(whole == np.iinfo(np.int64).min, np.nan, whole)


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
