"""Says where training's steps put other values in place of the new data's own."""

from __future__ import annotations

from collections.abc import Sequence

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.results import Notes
from modeldsl.data.steps import POOLED, Fill, Pool

_MOST_NAMED = 5


def remark_on_pool(step: Pool, before: Column, typed: bool, notes: Notes) -> None:
    column, known = before.as_category(), {*step.kept, *(step.rare or ()), POOLED}
    counts = zip(column.levels or (), column.level_counts().tolist())
    if not (unseen := {level: n for level, n in counts if n and level not in known}):
        return
    rows, by_case = sum(unseen.values()), {level.casefold(): level for level in sorted(known)}
    # Without the rare levels' names, their usual share of the rows is allowed for.
    lacked, usual = ("seldom or never had", step.share) if step.rare is None else ("never had", 0)
    text = (
        f"In {rows:,} of {phrasing.count(len(column), 'row')}, `{step.target}` has a level that "
        f"training {lacked}, which is read as {POOLED}: "
        f"{phrasing.listing(map(phrasing.quoted, unseen), _MOST_NAMED)}."
    )
    if alike := next((level for level in unseen if level.casefold() in by_case), None):
        meant = phrasing.quoted(by_case[alike.casefold()])
        notes.warn(f"{text} {phrasing.quoted(alike)} differs from {meant} only in case.")
    elif typed or rows / len(column) > (1 + usual) / 2:
        notes.warn(text)
    else:
        notes.say(text)


def remark_on_fills(fills: Sequence[tuple[Fill, Column]], source: str, notes: Notes) -> None:
    """Each step comes with the column that it was given."""
    filled, empty = [], []
    for step, before in fills:
        if gaps := int(before.missing.sum()):
            value = step.value.shown_at(0)
            filled.append(f"{phrasing.count(gaps, 'gap')} in {step.target} with {value}")
        if gaps == len(before) > 1:
            empty.append(f"`{step.target}`")
    if filled:
        notes.say(f"Filled, as in training: {phrasing.listing(filled, _MOST_NAMED)}.")
    if empty:
        notes.warn(
            f"Every row of {source} lacks {phrasing.listing(empty, _MOST_NAMED)}, so the model "
            "sees only what `fill` put there."
        )


def outside_the_order(name: str, rows: Column) -> str:
    levels = phrasing.listing(map(phrasing.quoted, rows.used_levels()), _MOST_NAMED, "or")
    return f"the order of `{name}` has no place for {levels}"
