"""A data set: its rows as loaded, the steps that they have had, and the columns that result."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any
from uuid import uuid4

import numpy as np

from modeldsl.core.columns import Column, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Notes
from modeldsl.data.identity import same_content
from modeldsl.data.names import column_suggestion, find_column
from modeldsl.data.steps import Fill, Let, Rename, Step
from modeldsl.expressions.evaluator import Evaluator
from modeldsl.syntax import expression_nodes as ex

ROW_NAMES = "rownames"


@dataclass(frozen=True, eq=False)
class Part:
    """A data set's place in a split."""

    split: object  # shared by the two parts of one split
    test: Dataset | None  # the held-out part, or None if this is it


@dataclass(frozen=True)
class Stack:
    """The origin of tables that were put one below another."""

    parts: tuple[tuple[Hashable, int], ...]  # each one's own origin, and its length

    @classmethod
    def of(cls, parts: Iterable[Dataset]) -> Stack:
        return cls(tuple((part.origin, len(part)) for part in parts))


Change = Callable[["Dataset", Notes], "Dataset"]


@dataclass(frozen=True, eq=False)
class Simulation:
    """The data before its first random draw, and all that has been done to it since."""

    start: Dataset
    changes: tuple[Change, ...] = ()

    def then(self, change: Change) -> Simulation:
        return replace(self, changes=(*self.changes, change))


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    columns: Mapping[str, Column]
    loaded: Mapping[str, Column]
    rows: Positions  # each row's number as loaded
    origin: Hashable = field(default_factory=uuid4)  # with `rows`, a row's identity
    labels: Column | None = None
    steps: tuple[Step, ...] = ()
    part: Part | None = None
    selection: object = None  # changes when rows are chosen, but not when gaps are dropped
    ties: Mapping[str, frozenset[str | int]] = field(default_factory=dict)  # see `with_columns`
    # The clauses of its `load` that hold for a file that its models are applied to.
    conventions: Mapping[str, Any] = field(default_factory=dict)
    saved: Dataset | None = None  # these rows as they were, if this session wrote their file
    simulation: Simulation | None = None
    stream: Mapping[str, Any] | None = None  # the state in which the last draw left `random`

    @classmethod
    def of(cls, name: str, columns: Mapping[str, Column], length: int) -> Dataset:
        return cls(name, columns, columns, np.arange(1, length + 1))

    def __len__(self) -> int:
        return len(self.rows)

    def resolve(self, word: ex.Word) -> str:
        """The column's own name."""
        if (name := find_column(word.text, self.columns, word.span)) is None:
            raise ScriptError(
                f"There is no column called `{word.text}` in {self.name}.",
                self._hint_for(word.text),
                word.span,
            )
        return name

    def _hint_for(self, text: str) -> str:
        if text in ("NA", "NaN", "nan", "NULL", "null", "missing"):
            return "To test for a gap, write `x is missing` or `x is not missing`."
        if text == ROW_NAMES and self.labels is not None:
            return f"They only label the rows. `rename {ROW_NAMES} to NAME` makes them a column."
        for name, column in self.columns.items():
            if text in (column.levels or ()):
                return f'It is a level of `{name}`. In an expression, text needs quotes: "{text}".'
        return column_suggestion(text, self.columns)

    def resolve_all(self, words: Iterable[ex.Word]) -> list[str]:
        """The named columns, or every column if none is named."""
        return list(dict.fromkeys(map(self.resolve, words)) or self.columns)

    def resolved(self, expression: ex.Node) -> ex.Node:
        return ex.respell(expression, self.resolve)

    def evaluator(self, notes: Notes) -> Evaluator:
        return Evaluator(self.columns, self.rows, notes=notes)

    def take(self, chosen: Positions | Mask) -> Dataset:
        positions = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        if len(positions) == len(self) and (positions == np.arange(len(self))).all():
            return self
        shared = {id(c): c for c in (*self.columns.values(), *self.loaded.values())}
        taken = {key: column.take(positions) for key, column in shared.items()}
        return replace(
            self,
            columns={name: taken[id(column)] for name, column in self.columns.items()},
            loaded={name: taken[id(column)] for name, column in self.loaded.items()},
            rows=self.rows[positions],
            saved=self.saved.take(positions) if self.saved else None,
            labels=self.labels and self.labels.take(positions),
        )

    def select(self, chosen: Positions | Mask) -> Dataset:
        """The chosen rows, as data that differs from this."""
        taken = self.take(chosen)
        return self if taken is self else replace(taken, selection=object())

    def changed(self, change: Change, notes: Notes) -> Dataset:
        """The data after a change, which `redrawn` will repeat."""
        data = change(self, notes)
        return replace(data, simulation=self.simulation.then(change)) if self.simulation else data

    def random(self) -> np.random.Generator:
        """A generator that goes on from the last draw."""
        bits = np.random.PCG64(1)
        if self.stream:
            bits.state = self.stream  # type: ignore[assignment]
        return np.random.Generator(bits)

    def redrawn(self, random: np.random.Generator) -> Dataset:
        """The simulated data drawn again, and given the same steps, filters and splits."""
        if not self.simulation:
            raise ScriptError(
                f"{self.name} is not simulated data, so it cannot be drawn again.",
                "Make data with `simulate`, or resample these rows with `bootstrap`.",
            )
        stream = np.random.PCG64(random.integers(2**63)).state
        data = replace(self.simulation.start, origin=uuid4(), saved=None, stream=stream)
        for change in self.simulation.changes:
            data = change(data, Notes())
        return replace(data, name=self.name, simulation=self.simulation)

    def only(self, names: Iterable[str]) -> Dataset:
        """Just these columns, with nothing to replay: cheap to take rows from."""
        return replace(self, columns={name: self.columns[name] for name in names}, loaded={})

    def after(self, step: Step, notes: Notes) -> Dataset:
        return self.after_each([step], notes)

    def after_each(self, steps: Sequence[Step], notes: Notes) -> Dataset:
        columns = dict(self.columns)
        for step in steps:
            made = step.make(columns, self.rows, notes)
            if isinstance(step, Rename):
                columns = {step.target if n == step.old else n: c for n, c in columns.items()}
            columns[step.target] = made
        simulation = self.simulation and self.simulation.then(partial(_afresh, steps=steps))
        return replace(self, columns=columns, steps=(*self.steps, *steps), simulation=simulation)

    def learns(self, names: Iterable[str], response: Iterable[str]) -> bool:
        """Whether `relearnt` has anything to learn."""
        return bool(self._learners(names, response))

    def relearnt(
        self, training: Positions, names: Iterable[str], response: Iterable[str]
    ) -> Dataset:
        """The same rows, with the constants behind these columns learnt from the `training` rows.

        A `let` behind the response keeps its constants, so that every fold predicts one thing.
        """
        names = list(names)
        if not (learners := self._learners(names, response)):
            return self

        columns, steps = dict(self.loaded), {}
        for step in self.steps_behind(names, constants=True):
            if step in learners:
                taken = {name: columns[name].take(training) for name in step.sources}
                steps[step] = step.relearnt(taken, self.rows[training])
            columns[step.target] = steps.get(step, step).remake(columns, self.rows)
        return replace(
            self,
            columns={**self.columns, **{name: columns[name] for name in names}},
            steps=tuple(steps.get(step, step) for step in self.steps),
        )

    def _learners(self, names: Iterable[str], response: Iterable[str]) -> set[Step]:
        kept = {step for step in self.steps_behind(response) if isinstance(step, Let)}
        return {s for s in self.steps_behind(names, constants=True) if s.rests_on_rows} - kept

    def imputed(self, names: Iterable[str]) -> tuple[Mask, Mask]:
        """The rows where these columns rest on a mean, median or mode that `fill` put in.

        The second mask has those of them where the `fill` did not name its column.
        """
        names = list(names)
        behind = self.steps_behind(names)
        fills = [s for s in behind if isinstance(s, Fill) and s.rests_on_rows]

        def changed_by(left_out: set[Step]) -> Mask:
            changed = np.zeros(len(self), bool)
            if left_out:
                others = self.remade(step for step in behind if step not in left_out)
                columns = {**self.loaded, **{step.target: made for step, made in others}}
                for name in names:
                    changed |= differ(self.columns[name], columns[name])
            return changed

        filled, unasked = changed_by({*fills}), changed_by({s for s in fills if not s.is_named})
        if self.saved:
            earlier = self.saved.imputed(n for n in self.saved.columns if n in self._roots(names))
            return filled | earlier[0], unasked | earlier[1]
        return filled, unasked

    @property
    def every_step(self) -> tuple[Step, ...]:
        """With those from before these rows went through a file."""
        return (*self.saved.every_step, *self.steps) if self.saved else self.steps

    def remade(self, steps: Iterable[Step]) -> Iterator[tuple[Step, Column]]:
        """Each of these steps with what it makes, when they are run on the loaded columns."""
        columns = dict(self.loaded)
        for step in steps:
            columns[step.target] = step.remake(columns, self.rows)
            yield step, columns[step.target]

    def with_columns(self, added: Mapping[str, Column], sources: Iterable[str]) -> Dataset:
        """With further columns that count as loaded, though they tell of the `sources`."""
        ties = {**self.ties, **dict.fromkeys(added, frozenset(self._roots(sources)))}
        columns, loaded = {**self.columns, **added}, {**self.loaded, **added}
        return replace(self, columns=columns, loaded=loaded, ties=ties, simulation=None)

    def with_labels_as(self, name: str) -> Dataset:
        """With its row names as a column, if that is what the name means."""
        if name != ROW_NAMES or name in self.loaded or self.labels is None:
            return self
        return replace(self.with_columns({name: self.labels}, ()), labels=None)

    def complete(self, names: Iterable[str]) -> Mask:
        complete = np.ones(len(self), bool)
        for name in names:
            if not self.columns[name].is_full:
                complete &= ~self.columns[name].missing
        return complete

    def relatives(self, names: Iterable[str]) -> set[str]:
        """These columns, those they were derived from, and whatever was derived from either."""
        roots = self._roots(names)
        return {name for name in self.columns if self._ancestry[name] & roots}

    def _roots(self, names: Iterable[str]) -> set[str | int]:
        return set().union(*(self._ancestry.get(name, ()) for name in names))

    @cached_property
    def _ancestry(self) -> dict[str, set[str | int]]:
        """For each column, the loaded columns and the places of the steps that it came from."""
        ancestry: dict[str, set[str | int]] = {n: {n, *self.ties.get(n, ())} for n in self.loaded}
        for place, step in enumerate(self.steps):
            ancestry[step.target] = {place}.union(*(ancestry[name] for name in step.sources))
        return ancestry

    def steps_behind(self, names: Iterable[str], constants: bool = False) -> list[Step]:
        """The steps that these columns came from, in order; if asked, by way of constants too."""
        needed, found = set(names), []
        for step in reversed(self.steps):
            if step.target in needed:
                found.append(step)
                needed.remove(step.target)
                needed.update(step.sources if constants else step.inputs)
        return found[::-1]

    def definition(self, name: str) -> Let | None:
        """The `let` that made a column from others, if those are all still as they were then."""
        return self._definitions.get(name)

    @cached_property
    def _definitions(self) -> dict[str, Let]:
        """In the order of their steps."""
        places = {step.target: place for place, step in enumerate(self.steps)}
        return {
            step.target: step
            for place, step in enumerate(self.steps)
            if isinstance(step, Let) and places[step.target] == place and step.inputs
            if all(name in self.columns and places.get(name, -1) < place for name in step.inputs)
        }

    def lineage(self, name: str) -> list[str]:
        """A column, and every column that definitions lead back to from it, each once."""
        found: dict[str, None] = {}
        pending = [name]
        while pending:
            if (each := pending.pop()) not in found:
                found[each] = None
                pending += reversed(step.inputs) if (step := self.definition(each)) else ()
        return list(found)

    def sources(self, name: str) -> list[str]:
        """The columns that definitions lead back to, which have none themselves."""
        return [each for each in self.lineage(name) if not self.definition(each)]

    def traced(self, names: Iterable[str]) -> dict[str, list[str]]:
        """What each column counts as: itself, or its sources if it shares one with another.

        After `let sq = x^2`, both `x` and `sq` count as `x`.
        """
        sources = {name: self.sources(name) for name in names}
        uses = Counter(source for each in sources.values() for source in each)
        return {n: each if any(uses[s] > 1 for s in each) else [n] for n, each in sources.items()}

    def depends_on(self, name: str, others: Iterable[str]) -> bool:
        """Whether a column is one of the others, or is defined from one."""
        return not set(others).isdisjoint(self.lineage(name))

    def shared_rows(self, other: Dataset) -> Mask:
        """Which of these rows the other has too: by where they came from, or else by content."""
        theirs = list(other.provenance())
        known = [
            np.isin(rows, their_rows[their_rows > 0])
            for origin, rows in self.provenance()
            for their_origin, their_rows in theirs
            if origin == their_origin
        ]
        if known:
            return np.logical_or.reduce(known)
        # Either may have been saved after steps that the other has yet to have.
        for these, those in itertools.product(self._forms, other._forms):
            if (found := same_content(these, those)) is not None:
                return found
        return np.zeros(len(self), bool)

    @property
    def _forms(self) -> list[Mapping[str, Column]]:
        is_changed = any(self.loaded.get(name, c) is not c for name, c in self.columns.items())
        return [self.loaded, self.columns] if is_changed else [self.loaded or self.columns]

    def provenance(self) -> Iterator[tuple[Hashable, Positions]]:
        """Each table that these rows came from, with their numbers in it, or 0 if not from it."""
        yield self.origin, self.rows
        start = 0
        for origin, length in self.origin.parts if isinstance(self.origin, Stack) else ():
            yield origin, np.where(self.rows <= start + length, self.rows - start, 0).clip(0)
            start += length
        if self.saved:
            yield from self.saved.provenance()


def _afresh(data: Dataset, notes: Notes, steps: Sequence[Step]) -> Dataset:
    return data.after_each([step.afresh(data.columns) for step in steps], notes)


def differ(one: Column, other: Column) -> Mask:
    """The rows where two columns have different values."""
    if one.levels is not None or other.levels is not None:
        one, other = one.as_category(), other.as_category()
        levels = list(dict.fromkeys([*(one.levels or ()), *(other.levels or ())]))
        one, other = one.with_levels(levels), other.with_levels(levels)
    return (one.values != other.values) & ~(one.missing & other.missing)
