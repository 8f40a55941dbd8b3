"""Recognises a column of dates."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

_TIME = r"(?:[ T,]+\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?)?"
_ZONE = r"(?<=\d)(?: ?Z| UTC| ?[-+]\d\d:?\d\d)$"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}(?:{_ZONE})?")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d)({_TIME})")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NAMED = re.compile(
    rf"(?:\d\d?[- ]?{_MONTH}[- ,]*|{_MONTH} \d\d?,? )(?:\d{{4}}|\d\d){_TIME}", re.IGNORECASE
)


def looks_like_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _NAMED))


def readings(texts: Sequence[str], order: str | None) -> dict[str, Any]:
    """The dates under each order of day and month that makes sense of every text."""
    if not all(map(looks_like_date, texts)):
        return {}
    found: dict[str, Any] = {}
    for candidate in [order] if order else ["dmy", "mdy"]:
        plain = [_year_first(text, candidate) for text in texts]
        dates = pd.to_datetime(plain, format="ISO8601", errors="coerce")
        if dates.hasnans:
            dates = pd.to_datetime(plain, format="mixed", errors="coerce")
        values = dates.to_numpy("M8[s]")
        if not dates.hasnans and not any((values == other).all() for other in found.values()):
            found[candidate] = values
        if plain == list(texts):
            break
    return found


def _year_first(text: str, order: str) -> str:
    if not (parts := _YEAR_LAST.fullmatch(text)):
        return re.sub(_ZONE, "", text) if ":" in text else text  # keep the time on the clock
    first, _, second, year, time = parts.groups()
    day, month = (first, second) if order == "dmy" else (second, first)
    century = "" if len(year) == 4 else "20" if int(year) < 69 else "19"  # as R and POSIX
    return f"{century}{year}-{month:0>2}-{day:0>2}{time}" if int(month) <= 12 else "impossible"


def is_day_month_date(text: str) -> bool:
    return bool(_YEAR_LAST.fullmatch(text))
