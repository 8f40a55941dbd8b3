"""The order of a category's levels, and which of them look alike.

Both work on whole Arrow arrays, since a column of identifiers has a level for every row.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any
from unicodedata import combining, normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from modeldsl.core.numerals import as_float


def beyond_ascii(texts: Any, change: Callable[[str], str]) -> Any:
    """Python changes the texts that are not ASCII.

    Arrow's rules for case go letter by letter, and Arrow 16 never composes accents.
    """
    is_wide = pc.invert(pc.string_is_ascii(texts))
    wide = list(map(change, texts.filter(is_wide).to_pylist()))
    return pc.replace_with_mask(texts, is_wide, pa.array(wide, texts.type)) if wide else texts


def _base_letters(text: str) -> str:
    return "".join(c for c in normalize("NFD", text) if not combining(c)).casefold()


def sorted_levels(labels: Any) -> tuple[tuple[str, ...], NDArray[np.int32]]:
    """The distinct labels, numbers first and then words, and each label's place among them."""
    encoded = pa.array(labels, pa.string()).dictionary_encode()
    levels = encoded.dictionary
    letters = pc.ascii_lower(beyond_ascii(levels, _base_letters))
    numbers = np.full(len(levels), math.nan)
    numeric = np.flatnonzero(pc.match_substring_regex(levels, r"^[-+.0-9][-+.0-9eE]*$"))
    numbers[numeric] = list(map(as_float, levels.take(numeric).to_pylist()))
    keys = {"number": numbers, "letters": letters, "case": pc.utf8_swapcase(levels)}
    order = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]).to_numpy()
    places = np.full(len(levels) + 1, -1, np.int32)
    places[order] = np.arange(len(levels))
    words = levels.take(order).to_numpy(zero_copy_only=False)
    return tuple(words), places[encoded.indices.fill_null(-1).to_numpy()]


def first_lookalikes(levels: tuple[str, ...]) -> tuple[str, str] | None:
    """Two levels that differ only in case, spacing, width or a final stop."""
    texts = pa.array(levels, pa.string())
    plain = beyond_ascii(texts, lambda text: normalize("NFKC", text).lower())
    plain = pc.utf8_rtrim(pc.ascii_lower(plain), ".,")
    plain = pc.binary_join(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(plain)), " ")
    codes = pc.if_else(pc.equal(plain, ""), texts, plain).dictionary_encode().indices.to_numpy()
    repeats = np.flatnonzero(codes != np.arange(len(codes)))  # codes count up until one repeats
    return (levels[codes[repeats[0]]], levels[repeats[0]]) if len(repeats) else None
