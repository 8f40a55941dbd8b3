"""Recognises a column of dates."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

_TIME = r"(?:[ T,]+\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?)?"
_ZONE = r"(?<=[\dMm])(?: ?Z| (?:UTC|GMT)(?:[-+]\d\d?(?::?\d\d)?)?| [A-Z]{2,3}T| ?[-+]\d\d:?\d\d)$"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}(?:{_ZONE})?")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d)({_TIME})")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NAMED = re.compile(
    rf"(\d\d?[- ]?{_MONTH}[- ,]*|{_MONTH} \d\d?,? )(\d{{4}}|\d\d)({_TIME})", re.IGNORECASE
)


def looks_like_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _NAMED))


def readings(texts: Sequence[str], order: str | None) -> dict[str, Any]:
    """The dates under each order of day and month that makes sense of every text."""
    found: dict[str, Any] = {}
    for candidate in [order] if order else ["dmy", "mdy"]:
        plain = [_spelt_out(text, candidate) for text in texts]
        dates = pd.to_datetime(plain, format="ISO8601", errors="coerce")
        if dates.hasnans:
            dates = pd.to_datetime(plain, format="mixed", errors="coerce")
        values = dates.to_numpy("M8[s]")
        if not dates.hasnans and not any((values == other).all() for other in found.values()):
            found[candidate] = values
        if plain == list(texts):
            break
    return found


def _spelt_out(text: str, order: str) -> str:
    if named := _NAMED.fullmatch(text):
        return named[1] + _whole_year(named[2]) + named[3]
    if not (parts := _YEAR_LAST.fullmatch(text)):
        return re.sub(_ZONE, "", text) if ":" in text else text  # keep the time on the clock
    first, _, second, year, time = parts.groups()
    day, month = (first, second) if order == "dmy" else (second, first)
    return f"{_whole_year(year)}-{month:0>2}-{day:0>2}{time}" if int(month) <= 12 else "impossible"


def _whole_year(year: str) -> str:
    return ("" if len(year) == 4 else "20" if int(year) < 69 else "19") + year  # as R and POSIX


def lacks_century(text: str) -> bool:
    parts = _YEAR_LAST.fullmatch(text) or _NAMED.fullmatch(text)
    return bool(parts and len(parts.groups()[-2]) == 2)


def is_day_month_date(text: str) -> bool:
    return bool(_YEAR_LAST.fullmatch(text))
