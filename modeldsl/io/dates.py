"""Recognises a column of dates, a whole Arrow array at a time."""

from __future__ import annotations

import contextlib
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from modeldsl.core.columns import Mask
from modeldsl.core.numerals import replaced

_TIME = r"[ T,]+\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?"
_ZONE = r"(?: ?Z| (?:UTC|GMT)(?:[-+]\d\d?(?::?\d\d)?)?| [A-Z]{2,3}T| ?[-+]\d\d:?\d\d)"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_YEAR_FIRST = r"\d{4}(?:-\d\d?-|/\d\d?/|\.\d\d?\.)\d\d?"
_NUMBERS = r"\d\d?(?:-\d\d?-|/\d\d?/|\.\d\d?\.)"  # before the year, as is the next
_NAMED = rf"\d\d?[- ]?{_MONTH}[- ,]*|{_MONTH} \d\d?,? "
_DATE = rf"^(?:{_YEAR_FIRST}|(?:{_NUMBERS}|{_NAMED})(?:\d{{4}}|\d\d))(?:{_TIME}{_ZONE}?)?$"
_SHORT_YEAR = rf"^({_NUMBERS}|{_NAMED})(YEARS)($|[ T,])"
_DAY_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"


def look_like_dates(texts: Any) -> Mask:
    return np.asarray(pc.match_substring_regex(texts, _DATE), bool)


def is_day_month_date(text: str) -> bool:
    return bool(re.match(_NUMBERS, text))


def lacks_century(text: str) -> bool:
    return bool(re.match(_SHORT_YEAR.replace("YEARS", r"\d\d"), text))


def readings(texts: Any, order: str | None) -> dict[str, Any]:
    """The dates under each order of day and month that makes sense of every text."""
    texts = replaced(texts, rf"({_TIME}){_ZONE}$", r"\1")  # keep the time on the clock
    for years, century in ((r"69|[7-9]\d", 19), (r"\d\d", 20)):  # as R and POSIX
        texts = replaced(texts, _SHORT_YEAR.replace("YEARS", years), rf"\1{century}\2\3")
    found: dict[str, Any] = {}
    for candidate in [order] if order else ["dmy", "mdy"]:
        plain = replaced(texts, _DAY_MONTH, r"\3-\2-\1" if candidate == "dmy" else r"\3-\1-\2")
        values = _parsed(plain)
        if values is not None and not any((values == other).all() for other in found.values()):
            found[candidate] = values
        if plain is texts:
            break
    return found


def _parsed(texts: Any) -> Any:
    if pc.any(pc.match_substring_regex(texts, r"^\d{4}[-/.](1[3-9]|[2-9]\d)")).as_py():
        return None  # pandas would take that month for a day
    with contextlib.suppress(pa.ArrowInvalid):
        return texts.cast(pa.timestamp("s")).to_numpy()
    for form in ("ISO8601", "mixed"):
        dates = pd.to_datetime(texts.to_pylist(), format=form, errors="coerce")
        if not dates.hasnans:
            return dates.to_numpy("M8[s]")
    return None
