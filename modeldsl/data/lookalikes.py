"""Levels that are probably one level, typed in two ways."""

from __future__ import annotations

import unicodedata

import numpy as np

from modeldsl import phrasing
from modeldsl.columns import Column, Doubt, Positions
from modeldsl.data.names import typeable
from modeldsl.syntax.printing import written_text


def _skeleton(level: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", level).lower().rstrip(".,").split()) or level


def lookalike_doubt(name: str, column: Column, rows: Positions) -> Doubt | None:
    first_with: dict[str, str] = {}
    pairs = (
        (first_with.setdefault(_skeleton(level), level), level) for level in column.used_levels()
    )
    if not (pair := next((pair for pair in pairs if pair[0] != pair[1]), None)):
        return None
    places = {level: column.values == (column.levels or ()).index(level) for level in pair}
    common, rare = sorted(pair, key=lambda level: -places[level].sum())
    both = " and ".join(
        f"{phrasing.quoted(lv)} (row {rows[np.argmax(places[lv])]})" for lv in (common, rare)
    )
    own, how = typeable(name), "case"
    merged = f"lower({own})"
    if common.lower() != rare.lower():
        how = "spacing, width or a final stop"
        merged = f"if({own} == {written_text(rare)}, {written_text(common)}, {own})"
    return Doubt(
        "case",
        f"`{name}` has levels that differ only in {how}: {both}.",
        f"`let {own} = {merged}` merges them; `factor {own}` keeps them apart.",
    )
