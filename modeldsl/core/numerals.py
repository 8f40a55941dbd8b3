"""Reads numbers as people write them: `1,250.50`, `1.250,50`, `$12`, `15%`, `(3.5)`.

Everything works on whole Arrow arrays, so no cell passes through Python.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

STATE_THE_DECIMAL = 'Add `decimal ","` or `decimal "."` to `load`, whichever marks decimals.'
_SPACE = r"[\s\x{a0}\x{202f}\x{2009}]"
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR|kr\.?|zł)"
_DECORATION = rf"^([-+]?){_SPACE}*{_CURRENCY}{_SPACE}*|{_SPACE}*(?:{_CURRENCY}|%)$"
_ACCOUNTING_ZERO = rf"^{_CURRENCY}{_SPACE}*-$"  # as Excel shows it
_DECORATED = r"[^-+0-9.,].*[-\d]|\d.*[^-+0-9.,]|[０-９−]"
_EXPONENT = r"(?:[eE][-+]?\d+)?"


def as_float(text: str) -> float:
    """A plainly written finite number, or NaN."""
    try:
        value = float(text.replace("−", "-"))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in text else math.nan


def fraction(mark: str) -> str:
    """The pattern of a plain number in which this mark cannot be one for thousands."""
    return rf"-?(?![1-9]\d{{0,2}}[{mark}]\d{{3}}$)\d*[{mark}]\d+(?:[eE][-+]?\d+)?"


def replaced(texts: Any, pattern: str, replacement: str) -> Any:
    """The same array, if nothing matches: looking is far quicker than replacing."""
    import pyarrow.compute as pc

    is_found = pc.any(pc.match_substring_regex(texts, pattern)).as_py()
    return pc.replace_substring_regex(texts, pattern, replacement) if is_found else texts


def _spelling(point: str, thousands: str) -> str:
    mark = rf"(?:[{thousands}'’]|{_SPACE})"
    grouped = rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+"
    if thousands == ",":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # as in India: 12,34,567
    whole = rf"(?:\d+|{grouped})"
    return rf"^[-+]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+){_EXPONENT}$|^[-+]?(?i:inf|infinity)$"


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


@dataclass(frozen=True)
class Numerals:
    """Cells stripped of currency and percent signs, with the decimal marks that each allows."""

    written: Any
    bare: Any
    percent: NDArray[np.bool_]
    fits: dict[str, NDArray[np.bool_]]

    @classmethod
    def of(cls, cells: Sequence[str] | Any) -> Numerals:
        import pyarrow as pa
        import pyarrow.compute as pc

        text = written = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
        percent = np.zeros(len(text), bool)
        # Only a cell with a sign or a word beside its digits needs stripping, which is slow.
        if pc.any(pc.match_substring_regex(text, _DECORATED)).as_py():
            is_wide = pc.match_substring_regex(text, r"^[\x{ff01}-\x{ff5e}]+$")  # as in １２．５
            text = pc.if_else(is_wide, pc.utf8_normalize(text, "NFKC"), text)
            percent = _mask(pc.ends_with(text, "%"))
            text = replaced(text, "^[−–]", "-")
            text = replaced(text, _ACCOUNTING_ZERO, "0")
            text = replaced(text, _DECORATION, r"\1")
            text = replaced(text, r"^\(([^-+]+)\)$", r"-\1")
            text = replaced(text, _DECORATION, r"\1")
        fits = {
            mark: _mask(pc.match_substring_regex(text, pattern))
            for mark, pattern in _SPELLINGS.items()
        }
        return cls(written, text, percent, fits)

    @property
    def numeric(self) -> NDArray[np.bool_]:
        return self.fits["."] | self.fits[","]

    def only(self, decimal: str) -> NDArray[np.bool_]:
        """The cells that show what the decimal mark is."""
        return self.fits[decimal] & ~self.fits["," if decimal == "." else "."]

    def currencies(self) -> list[str]:
        import pyarrow.compute as pc

        signs = pc.extract_regex(self.written, r"(?P<sign>\p{Sc})").flatten()[0]
        return sorted(filter(None, signs.unique().to_pylist()))

    def matching(self, pattern: str) -> NDArray[np.bool_]:
        import pyarrow.compute as pc

        return _mask(pc.match_substring_regex(self.bare, pattern))

    def values(self, decimal: str) -> NDArray[np.float64]:
        """Each cell's number, or NaN."""
        import pyarrow as pa
        import pyarrow.compute as pc

        readable = self.fits[decimal]
        text = self.bare.filter(pa.array(readable))
        thousands = "," if decimal == "." else "."
        text = replaced(text, rf"^\+|[{thousands}'’]|{_SPACE}", "")
        text, percent = pc.replace_substring(text, ",", "."), self.percent[readable]
        if percent.any():  # 12.3e-2 is 0.123, and 12.3 / 100 is not
            is_plain = percent & ~_mask(pc.match_substring_regex(text, "[a-zA-Z]"))
            text = pc.if_else(is_plain, pc.binary_join_element_wise(text, "e-2", ""), text)
            percent = percent & ~is_plain
        numbers = np.full(len(readable), np.nan)
        numbers[readable] = text.cast(pa.float64()).to_numpy() / np.where(percent, 100, 1)
        return numbers


def _mask(truths: Any) -> NDArray[np.bool_]:
    return np.asarray(truths.to_numpy(zero_copy_only=False), dtype=bool)
