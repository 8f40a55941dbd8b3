"""Reads JSON: a list of records, a record on each line, or the tables that pandas writes."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.io.decoding import decoded
from modeldsl.io.frames import frame_grid
from modeldsl.io.grid import Grid, Options, require_room

_NOT_BLANK = re.compile(r"\S")
_HINT = 'It should look like [{"x": 1, "y": 2}, {"x": 3, "y": 4}].'


def read_json(path: Path, source: str, options: Options, notes: Notes) -> Grid:
    require_room(source, text=10 * path.stat().st_size)
    text, _ = decoded(path.read_bytes(), source, options.encoding)
    # Beside a null, pandas would round a long whole number.
    decoder = json.JSONDecoder(parse_int=lambda digits: digits if digits[15:] else int(digits))
    values, place = [], 0
    try:
        while start := _NOT_BLANK.search(text, place):
            value, place = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as problem:
        where = f"line {problem.lineno}, column {problem.colno}"
        raise ScriptError(f"{source} is not valid JSON at {where}.", _HINT) from None
    records = _records(values[0]) if len(values) == 1 else values
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise ScriptError(f"{source} does not hold a list of records.", _HINT)
    return frame_grid(pd.json_normalize(records))


def _records(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    parts = list(value.values())
    if not any(isinstance(part, list | dict) for part in parts):
        return [value]
    lists = [part for part in parts if isinstance(part, list) and part]
    wrapped = [part for part in lists if isinstance(part[0], dict)]
    # An object of objects could hold rows or columns. pandas' default is columns, by row number.
    is_by_column = all(isinstance(part, dict) and all(map(str.isdecimal, part)) for part in parts)
    is_by_column |= len(lists) == len(parts) and len({len(part) for part in lists}) == 1
    if len(wrapped) == 1:
        return wrapped[0]
    is_flat = not any(isinstance(part[0], list | dict) for part in lists)
    return pd.DataFrame(value).to_dict("records") if is_by_column and is_flat else None
