"""Gives new data the steps that a model's columns came from.

The new data may have had steps of its own, some of them the same as the training data's. So
both histories are merged into one, in which a shared step stands once, with its training
constants, and that history is run from the new data's columns as they were loaded:

    training   let z = x - mean(x);  let w = z * 2
    new data   rename X1 to x;  let z = x - mean(x)
    merged     rename X1 to x;  let z = x - (the training mean);  let w = z * 2
"""

from __future__ import annotations

import hashlib
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data import stand_ins
from modeldsl.data.dataset import ROW_NAMES, Dataset
from modeldsl.data.names import find_column, folded
from modeldsl.data.recodings import Recoding, pattern_of, recodings
from modeldsl.data.steps import Draw, Fill, Let, Pool, Rename, Step
from modeldsl.expressions.functions import FUNCTIONS


class MissingColumn(ScriptError):
    def __init__(self, name: str, data: Dataset) -> None:
        nearest = phrasing.closest(name, data.columns)
        super().__init__(
            f"The model needs a column `{name}`, and {data.name} has none.",
            f"If it is `{nearest}` there, `rename` it."
            if nearest
            else f"It has {phrasing.listing(data.columns, 12)}.",
        )
        self.name = name


@dataclass(frozen=True, eq=False)
class Preparation:
    """All that new data needs to get a model's columns. It holds none of the training rows."""

    name: str  # of the training data
    patterns: Mapping[str, Column]  # of the columns to make
    raw: Mapping[str, Column]  # patterns of the loaded columns that they come from
    steps: tuple[Step, ...]
    recodings: tuple[Recoding, ...]
    origin: str  # a digest of where the training rows came from
    column_names: frozenset[str]  # all that training had, which stay apart however alike
    conventions: Mapping[str, Any]  # the clauses of `load` that hold for new files
    is_response: bool = False

    @classmethod
    def of(cls, training: Dataset, names: Iterable[str], is_response: bool = False) -> Preparation:
        """For a response no gap is filled: a score against an invented value means nothing."""
        names = list(names)
        steps, read = training.steps_behind(names), dict.fromkeys(names)
        for step in reversed(steps):
            del read[step.target]
            read |= dict.fromkeys(step.inputs)
        raw = {name: pattern_of(training.loaded[name]) for name in read if name in training.loaded}
        return cls(
            training.name,
            {name: pattern_of(training.columns[name]) for name in names},
            raw,
            tuple(step for step in steps if not (is_response and isinstance(step, Fill))),
            tuple(recodings(training, set(raw))),
            digest_of(training.origin),
            frozenset({*training.columns, *training.loaded}),
            training.conventions,
            is_response,
        )

    def apply(
        self, new: Dataset, notes: Notes, typed: bool = False, unpooled: Collection[str] = ()
    ) -> Dataset:
        """The new rows with the training columns. `typed` values are taken at their word.

        In the `unpooled` columns, a level that training never had keeps its own name.
        """
        new = self._with_history(new.with_labels_as(ROW_NAMES) if ROW_NAMES in self.raw else new)
        had = {step.identity for step in new.steps}
        recoded = {r.step.target for r in self.recodings if r.step.identity in had}
        is_known = typed or any(digest_of(origin) == self.origin for origin, _ in new.provenance())
        for recoding in () if is_known else self.recodings:
            if recoding.step.target not in recoded:
                recoding.check(new, notes)
        run = _Replay(self, new, typed, unpooled)
        versions = run.versions(self.patterns)
        columns = {
            name: _like(self.patterns[name], version.column, name, new)
            for name, version in versions.items()
        }
        used = _versions_behind(versions.values())
        self._report({version.step for version in used if version.step}, new, notes)
        self._report_values(used, new, typed, notes)
        return replace(new, columns=columns, loaded={}, steps=())

    def _with_history(self, new: Dataset) -> Dataset:
        """The new data with the steps that count, those from before it was saved among them."""
        is_training_file = digest_of(new.origin) == self.origin  # whose steps all came after it
        recodes = {recoding.step.identity for recoding in self.recodings if not is_training_file}

        def is_left_out(step: Step) -> bool:
            return self.is_response and step.invents

        past = new.saved and self._with_history(new.saved)
        earlier = new.saved.steps if new.saved else ()
        if past and any(s.identity in recodes or is_left_out(s) for s in (*earlier, *past.steps)):
            loaded = {**new.loaded, **past.loaded}
            new = replace(new, loaded=loaded, steps=(*past.steps, *new.steps))
        steps = (self._twin(step, new) for step in new.steps if not is_left_out(step))
        return replace(new, steps=tuple(steps))

    def _twin(self, own: Step, new: Dataset) -> Step:
        """Training's step in place of the new data's, if that is the same in other words."""
        ours = [r.step for r in self.recodings if r.step.target == own.target]
        if not isinstance(own, Let) or len(ours) != 1 or ours[0].identity == own.identity:
            return own
        try:
            theirs = own.remake(new.loaded, new.rows)
            made = ours[0].relearnt(new.loaded, new.rows).remake(new.loaded, new.rows)
        except (KeyError, ScriptError):  # they do not start from the columns as loaded
            return own
        are_numbers = made.kind == theirs.kind == "number"
        is_same = are_numbers and np.allclose(made.values, theirs.values, 1e-9, 0, equal_nan=True)
        return ours[0] if is_same else own

    def _report(self, used: set[Step], new: Dataset, notes: Notes) -> None:
        had = {step.identity for step in new.steps}
        given = [step for step in self.steps if step in used and step.identity not in had]
        if given:
            listed = phrasing.listing((f"`{step}`" for step in given), 4)
            notes.say(f"Applied first, as in training: {listed}.")
        again = {folded(step.target) for step in given if step.recodes}
        for own in new.steps:
            if not own.recodes or own not in used or own in self.steps:
                continue
            if folded(own.target) in again:
                notes.warn(
                    f"`{own.target}` is changed twice: by `{own}` in {new.name}, and then as in "
                    "training. If those are one step, leave it out: the model applies its own."
                )
            else:
                notes.say(
                    f"The model sees `{own.target}` as `{own}` left it, and has no such step."
                )

    def _report_values(
        self, used: Iterable[_Version], new: Dataset, typed: bool, notes: Notes
    ) -> None:
        """Where the steps made values up, or could give none, since a broken file hides there."""
        by_step = {version.step: version for version in used}
        had, fills = {step.identity for step in new.steps}, []
        for step in filter(by_step.__contains__, self.steps):
            made = by_step[step].column
            before = {n: v.column for n, v in zip(step.inputs, by_step[step].inputs)}
            if isinstance(step, Pool):
                stand_ins.remark_on_pool(step, before[step.target], typed, notes)
            elif isinstance(step, Fill) and step.identity not in had:
                fills.append((step, before[step.target]))
            elif isinstance(step, Let):
                for name, column in before.items():
                    if (lost := column.out_of_order & made.missing).any():
                        why = stand_ins.outside_the_order(name, column.take(lost))
                        notes.warn(
                            f"`{step}` has no value in {phrasing.rows(new.rows[lost])}: {why}."
                        )
        stand_ins.remark_on_fills(fills, new.name, notes)


def digest_of(origin: Hashable) -> str:
    return hashlib.sha256(ascii(origin).encode()).hexdigest()[:16]


def _merged(training: Sequence[Step], own: Sequence[Step]) -> list[Step]:
    unmatched: dict[Hashable, deque[int]] = defaultdict(deque)
    for place, step in enumerate(training):
        unmatched[step.identity].append(place)
    merged: list[Step] = []
    placed = 0
    for step in own:
        if twins := unmatched.get(step.identity):
            through = twins.popleft() + 1
            merged += training[placed:through]
            placed = max(placed, through)
        else:
            merged.append(step)
    return [*merged, *training[placed:]]


@dataclass(frozen=True, eq=False)
class _Version:
    """A column as it stood at some place in the history, and how it came to be."""

    column: Column
    step: Step | None = None
    inputs: tuple[_Version, ...] = ()


def _versions_behind(versions: Iterable[_Version]) -> set[_Version]:
    seen, pending = set(), list(versions)
    while pending:
        if (version := pending.pop()) not in seen:
            seen.add(version)
            pending += version.inputs
    return seen


class _Replay:
    """Runs a merged history. A step that fails matters only if a wanted column rests on it."""

    def __init__(
        self, training: Preparation, new: Dataset, typed: bool, unpooled: Collection[str]
    ) -> None:
        self.training, self.new, self.typed, self.unpooled = training, new, typed, unpooled
        self.steps = set(training.steps)
        self.history = _merged(training.steps, new.steps)
        self.outcomes: dict[int, _Version | ScriptError] = {}  # by place
        self.alike: dict[str, list[int]] = defaultdict(list)  # places, by their targets' names
        for place, step in enumerate(self.history):
            self.alike[folded(step.target)].append(place)

    def versions(self, names: Iterable[str]) -> dict[str, _Version]:
        needed, places = set(map(folded, names)), []
        for place, step in reversed(list(enumerate(self.history))):
            if folded(step.target) in needed:
                places.append(place)
                needed.update(map(folded, step.inputs))
        for place in reversed(places):
            try:
                self.outcomes[place] = self._run(place)
            except ScriptError as error:
                self.outcomes[place] = error
        return {name: self._version(name, len(self.history)) for name in names}

    def _run(self, place: int) -> _Version:
        step = self.history[place]
        inputs = {name: self._version(name, place, step in self.steps) for name in step.inputs}
        if isinstance(step, Pool) and step in self.steps and step.target in self.unpooled:
            return inputs[step.target]
        made = step.make(
            {n: version.column for n, version in inputs.items()}, self.new.rows, Notes()
        )
        if isinstance(step, Fill) and made is inputs[step.target].column:  # it found no gap
            return inputs[step.target]
        return _Version(made, step, tuple(inputs.values()))

    def _made(self, place: int) -> _Version:
        if isinstance(outcome := self.outcomes[place], ScriptError):
            raise outcome
        return outcome

    def _version(self, name: str, before: int, for_training: bool = True) -> _Version:
        """The column as it stood before that place in the history."""
        history = self.history
        places = [place for place in self.alike[folded(name)] if self._makes(history[place], name)]
        makers = places[: bisect_left(places, before)]
        if not makers:
            return _Version(self._as_loaded(name, for_training))
        step = history[makers[-1]]
        birth = next((place for place in makers if self._introduces(history[place])), None)
        if birth is None or not isinstance(step, Let | Rename) or step not in self.steps:
            return self._made(makers[-1])
        # A column that training introduced may be given in place of its sources.
        if isinstance(step, Let) and isinstance(history[birth], Rename):
            return self._made(makers[-1])
        # What is given is its last version, so it cannot stand for an earlier one.
        later = (history[place] for place in places[len(makers) :])
        if isinstance(history[birth], Let) and any(s.recodes and s in self.steps for s in later):
            return self._made(makers[-1])
        own = [history[place] for place in makers if place < birth]
        is_set_by_hand = any(isinstance(s, Let) and not s.rests_on_rows for s in own[-1:])
        if is_set_by_hand or (self.typed and find_column(name, self.new.loaded)):
            return self._version(name, birth, for_training=False)
        try:
            return self._made(makers[-1])
        except MissingColumn as lack:
            try:
                return self._version(name, birth, for_training=False)
            except MissingColumn:
                if isinstance(step, Draw):
                    raise
                raise lack from None

    def _makes(self, step: Step, name: str) -> bool:
        return step.target == name or step.target not in self.training.column_names

    def _introduces(self, step: Step) -> bool:
        is_new = isinstance(step, Rename) or (isinstance(step, Let) and step.is_new)
        return is_new and step in self.steps

    def _as_loaded(self, name: str, for_training: bool) -> Column:
        if (found := find_column(name, self.new.loaded)) is None:
            raise MissingColumn(name, self.new)
        column, pattern = self.new.loaded[found], self.training.raw.get(name)
        if pattern is None or not for_training:
            return column
        differs = pattern.percent != column.percent and pattern.kind == column.kind == "number"
        if differs and not self.typed and not column.missing.all():
            having = self.new.name if column.percent else self.training.name
            raise ScriptError(
                f"`{name}` has percent signs only in {having}, so its scale is in doubt.",
                "15% is read as 0.15. Write the column the same way in both files.",
            )
        return _like(pattern, column, name, self.new)


def _like(pattern: Column, column: Column, name: str, data: Dataset) -> Column:
    """Read a column of new data with the type that it had in training."""
    if column.doubt and column.doubt.about == "name":
        raise column.doubt.error()
    if pattern.levels is not None:
        return _spelt_like(pattern, column)
    if column.kind == pattern.kind:
        return column
    if column.missing.all():
        gap = "NaT" if pattern.kind == "date" else np.nan
        return Column(np.full(len(column), gap, pattern.values.dtype))
    is_padded = column.doubt and column.doubt.about == "zeros"
    if pattern.kind == "number" and (is_padded or column.is_truth):
        return FUNCTIONS["number"].apply(column)  # type: ignore[misc]
    if column.doubt:
        raise column.doubt.within(data.name).error()
    first = int(np.argmin(column.missing))
    raise ScriptError(
        f"`{name}` was a {pattern.kind} in training, but in {data.name} it is "
        f"{phrasing.quoted(column.text_at(first))} (row {data.rows[first]}).",
        f"Give it as a {pattern.kind}.",
    )


def _spelt_like(pattern: Column, column: Column) -> Column:
    """As a category in which `4` is training's `04`, and `TRUE` its `true`."""
    column = column.as_category()
    known = set(pattern.levels or ())
    labels = [
        level if level in known or len(known) > 1000 else pattern.find_level(level) or level
        for level in column.levels or ()
    ]
    levels = list(dict.fromkeys([*(pattern.levels or ()), *labels]))
    spelt = replace(column, levels=tuple(labels), ordered=pattern.ordered, doubt=None)
    unranked = column.unranked.union(levels[len(known) :])
    return replace(spelt, unranked=unranked).with_levels(levels)
