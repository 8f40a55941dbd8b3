"""The changes to a data set that a model does not give to new data.

Each is a function of the data, so that `Dataset.changed` can repeat it on data that is drawn anew.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from uuid import uuid4

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Mask
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.dataset import Dataset, Part
from modeldsl.data.duplicates import copies
from modeldsl.data.sampling import held_out
from modeldsl.syntax import expression_nodes as ex

HeldOut = Callable[[Dataset, Notes], Mask]


def _where(data: Dataset, notes: Notes, condition: ex.Node, fate: str) -> Mask:
    holds, unknown = data.evaluator(notes).holds(data.resolved(condition))
    if unknown.any():
        rows = phrasing.count(unknown.sum(), "row")
        notes.say(f"Gaps leave the condition unknown in {rows}, which {fate}.")
    return holds


def filtered(data: Dataset, notes: Notes, condition: ex.Node) -> Dataset:
    if not (kept := _where(data, notes, condition, "are left out")).any():
        hint = notes[0].text if notes else "`describe` shows the values."
        raise ScriptError("No row meets this condition.", hint, condition.span)
    return data.select(kept)


def without_gaps(data: Dataset, notes: Notes, names: Sequence[str]) -> Dataset:
    if not (kept := data.complete(names)).any():
        worst = max(names, key=lambda name: data.columns[name].missing.sum())
        hint = f"`{worst}` has the most. Name the columns that matter after `drop missing`."
        raise ScriptError("Every row has a gap, so none would be left.", hint)
    return data.take(kept)


def without_copies(data: Dataset, notes: Notes, names: Sequence[str]) -> Dataset:
    return data.select(~copies(data.columns[name] for name in names)) if names else data


def narrowed(data: Dataset, notes: Notes, names: Sequence[str]) -> Dataset:
    return replace(data, columns={name: data.columns[name] for name in names})


def sorted_by(data: Dataset, notes: Notes, names: Sequence[str], descending: bool) -> Dataset:
    """Gaps come last, and equal rows keep their order."""

    def key(column: Column) -> Floats:
        if column.doubt and column.doubt.about not in ("case", "zeros", "name"):
            raise column.doubt.error()
        values = column.as_days() if column.kind == "date" else column.values
        return np.where(column.missing, np.nan, -values if descending else values)

    return data.select(np.lexsort([key(data.columns[name]) for name in reversed(names)]))


def rows_meeting(data: Dataset, notes: Notes, condition: ex.Node, rest: str) -> Mask:
    held = _where(data, notes, condition, f"stay in {rest}")
    if held.all() or not held.any():
        raise ScriptError(
            f"{'Every' if held.any() else 'No'} row meets this condition, so one part would be "
            "empty.",
            "`describe` shows the values.",
            condition.span,
        )
    return held


def rows_at_random(data: Dataset, notes: Notes, share: float, seed: int, by: str | None) -> Mask:
    return held_out(len(data), share, seed, data.columns[by] if by else None)


def training_part(data: Dataset, notes: Notes, held: HeldOut, names: Sequence[str]) -> Dataset:
    """Its `part` has the test rows."""
    rows, token = held(data, notes), uuid4()
    test = replace(data.select(rows), name=names[1], part=Part(token, None))
    # On the same stream, both parts would draw the same numbers.
    test = replace(test, stream=np.random.PCG64(data.random().integers(2**63)).state)
    if data.simulation:
        again = partial(_test_part, held=held, names=names)
        test = replace(test, simulation=data.simulation.then(again))
    return replace(data.select(~rows), name=names[0], part=Part(token, test))


def _test_part(data: Dataset, notes: Notes, held: HeldOut, names: Sequence[str]) -> Dataset:
    part = training_part(data, notes, held, names).part
    assert part and part.test
    return part.test
