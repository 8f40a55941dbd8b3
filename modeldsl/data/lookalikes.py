"""Levels that are probably one level, typed in two ways."""

from __future__ import annotations

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Doubt, Positions
from modeldsl.core.levels import first_lookalikes
from modeldsl.data.names import typeable
from modeldsl.syntax.printing import written_text


def lookalike_doubt(name: str, column: Column, rows: Positions) -> Doubt | None:
    if not (pair := first_lookalikes(column.used_levels())):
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
