"""A design: a formula's columns of numbers, learnt once and replayed on any rows.

A category in a term takes contrasts when the rest of the model already covers the term without
it, and otherwise an indicator for every level:

    y ~ x + x:g     x:g[B]            the slope for A is x's own
    y ~ x:g         x:g[A], x:g[B]    nothing else gives A a slope

One design serves every candidate of a search, so there a margin counts as covered only if
hierarchy guarantees it. Any columns that this leaves redundant are found by rank.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Column, Floats, Mask, Positions
from modeldsl.core.errors import ScriptError
from modeldsl.core.memory import require_memory
from modeldsl.data.dataset import Dataset
from modeldsl.expressions import coercion
from modeldsl.expressions.evaluator import Constants, Evaluator
from modeldsl.formula.coding import CategoryCoding, Coding, learn_coding, numbers_of
from modeldsl.formula.terms import Factor, Formula, Term
from modeldsl.syntax import expression_nodes as ex

INTERCEPT = "(Intercept)"
MAX_COLUMNS = 100_000
_FEW_COLUMNS, _FEW_VALUES, _MOST_DENSITY = 60, 2_000_000, 0.125  # for a sparse design to pay
Values = Mapping[Factor, Column]


@dataclass(frozen=True, eq=False)
class Design:
    formula: Formula
    constants: Constants
    codings: Mapping[Factor, Coding]
    # For each term, whether each of its factors takes every level.
    indicators: tuple[tuple[bool, ...], ...]

    @classmethod
    def learn(
        cls,
        formula: Formula,
        data: Dataset,
        used: Mask,
        learning: Mask | Positions,
        for_search: bool,
    ) -> Design:
        """Levels come from the `used` rows; means, knots and the like from the `learning` rows."""
        parts = (*formula.outcomes, *formula.offsets, *(f.values for f in formula.factors))
        compounds = [part for part in parts if isinstance(part, ex.Compound)]
        learner = data.only(ex.names_in(*compounds)).take(learning)
        evaluator = Evaluator(learner.columns, learner.rows)
        for part in compounds:
            evaluator.evaluate(part, used[learning])
        evaluator = Evaluator(data.columns, data.rows, evaluator.constants)
        codings = {
            factor: learn_coding(factor, evaluator.evaluate(factor.values, used), used, learning)
            for factor in formula.factors
        }
        design = cls(formula, evaluator.constants, codings, ())
        design = replace(design, indicators=tuple(design._indicators(for_search)))
        if design.width > MAX_COLUMNS:
            raise ScriptError(
                f"The design would have {design.width:,} columns; the limit is {MAX_COLUMNS:,}.",
                "Cross fewer terms. Interactions of curves and of many levels grow fastest.",
            )
        return design

    def narrowed(self, terms: Mask) -> Design:
        """Just these terms, each with the columns that it has here."""
        formula = self.formula.with_terms(terms)
        codings = {factor: self.codings[factor] for factor in formula.factors}
        return Design(
            formula, self.constants, codings, tuple(itertools.compress(self.indicators, terms))
        )

    def evaluate(self, node: ex.Node, data: Dataset, active: Mask | None = None) -> Column:
        return Evaluator(data.columns, data.rows, self.constants).evaluate(node, active)

    def values(self, data: Dataset, active: Mask | None = None) -> dict[Factor, Column]:
        evaluator = Evaluator(data.columns, data.rows, self.constants)
        return {f: evaluator.evaluate(f.values, active) for f in self.formula.factors}

    def offset(self, data: Dataset, active: Mask | None = None) -> Floats | None:
        offsets = self.formula.offsets
        parts = [coercion.as_numbers(self.evaluate(o, data, active), o) for o in offsets]
        return np.sum(parts, axis=0) if parts else None

    def categories(self, term: Term) -> list[CategoryCoding]:
        return [c for f in term.factors if isinstance(c := self.codings[f], CategoryCoding)]

    @cached_property
    def parts(self) -> list[list[tuple[Coding, bool]]]:
        """For each term, its factors' codings, and whether each takes every level."""
        return list(map(self._parts_of, range(len(self.formula.terms))))

    def _parts_of(self, place: int) -> list[tuple[Coding, bool]]:
        factors, indicators = self.formula.terms[place].factors, self.indicators[place]
        return [(self.codings[factor], full) for factor, full in zip(factors, indicators)]

    @cached_property
    def _coded(self) -> dict[int, list[tuple[Coding, bool]]]:
        """The parts of each term that is not one plain number, as most of a wide table's are."""
        coded = {factor for factor, coding in self.codings.items() if type(coding) is not Coding}
        return {
            place: self._parts_of(place)
            for place, term in enumerate(self.formula.terms)
            if len(term.factors) > 1 or (coded and term.factors[0] in coded)
        }

    def _indicators(self, for_search: bool) -> Iterator[tuple[bool, ...]]:
        covered: set[frozenset[Factor]] = {frozenset()} if self.formula.intercept else set()
        are_numbers = not any(isinstance(c, CategoryCoding) for c in self.codings.values())
        if are_numbers and all(len(term.factors) == 1 for term in self.formula.terms):
            yield from [(not covered,)] * len(self.formula.terms)  # quick, for very wide tables
            return
        for term in self.formula.terms:
            yield tuple(term.key - {factor} not in covered for factor in term.factors)
            covered.update([term.key] if for_search else self._margins(term))

    def _margins(self, term: Term) -> Iterator[frozenset[Factor]]:
        """What a model with this term covers: summing over a category's levels takes it out."""
        categories = [coding.factor for coding in self.categories(term)]
        for size in range(min(len(categories), 8) + 1):
            yield from (term.key - set(out) for out in itertools.combinations(categories, size))

    @cached_property
    def blocks(self) -> list[range]:
        """Each term's columns."""
        widths = [1] * len(self.formula.terms)
        for place, parts in self._coded.items():
            widths[place] = math.prod(len(coding.names(full)) for coding, full in parts)
        edges = list(itertools.accumulate(widths, initial=int(self.formula.intercept)))
        return list(map(range, edges, edges[1:]))

    @property
    def width(self) -> int:
        return self.blocks[-1].stop if self.blocks else int(self.formula.intercept)

    @cached_property
    def names(self) -> list[str]:
        names = [INTERCEPT] if self.formula.intercept else []
        for place, name in enumerate(self.formula.term_names):
            if parts := self._coded.get(place):  # the first factor varies fastest, as in R
                crossed = itertools.product(*(coding.names(full) for coding, full in parts[::-1]))
                names += [":".join(labels[::-1]) for labels in crossed]
            else:
                names.append(name)
        return names

    def matrix(
        self, values: Values, length: int, spare: int = 0, rows: slice = slice(None)
    ) -> Floats:
        """The design's columns on some of `length` rows, and `spare` unfilled ones after them."""
        length = len(range(length)[rows])
        check_memory(length, self.width)
        columns, coded = np.empty((self.width + spare, length)), self._coded
        columns[: self.formula.intercept] = 1
        for place, (term, block) in enumerate(zip(self.formula.terms, self.blocks)):
            if place not in coded:
                columns[block.start] = numbers_of(values[term.factors[0]])[rows]
                continue
            parts = coded[place]
            product, *others = (c.columns(values[c.factor].take(rows), full).T for c, full in parts)
            for other in others:
                product = (other[:, None] * product).reshape(-1, length)
            columns[block.start : block.stop] = product
        return columns.T

    def is_sparse(self, length: int) -> bool:
        """Whether it is large, and nearly all indicators."""
        if self.width < _FEW_COLUMNS or length * self.width < _FEW_VALUES:
            return False
        entries = sum(math.prod(c.entry_count(full) for c, full in parts) for parts in self.parts)
        return entries < _MOST_DENSITY * self.width

    def sparse_matrix(self, values: Values, length: int) -> Any:
        """The design's columns, as compressed rows."""
        from scipy.sparse import csr_array

        places, entries = (
            [np.zeros((1, 1), np.intp)],
            [np.full((length, 1), float(self.formula.intercept))],
        )
        for block, parts in zip(self.blocks, self.parts):
            own, product, stride = np.full((1, 1), block.start), np.ones((length, 1)), 1
            for coding, full in parts:
                more, numbers = coding.entries(values[coding.factor], full)
                own = own[:, None] + stride * more[:, :, None]
                own = own.reshape(len(own), -1)
                product = (product[:, None] * numbers[:, :, None]).reshape(length, -1)
                stride *= len(coding.names(full))
            places.append(own)
            entries.append(product)
        columns = np.hstack(
            [np.broadcast_to(p, e.shape) for p, e in zip(places, entries)], dtype=np.int32
        )
        starts = np.arange(length + 1) * columns.shape[1]
        matrix = csr_array(
            (np.hstack(entries).ravel(), columns.ravel(), starts), (length, self.width)
        )
        matrix.eliminate_zeros()
        return matrix

    def cells(self, values: Values) -> dict[Term, Positions]:
        """For each term with categories, a number for each row's combination of their levels.

        It is -1 where a level is missing or was never seen.
        """
        cells = {}
        for term in (self.formula.terms[place] for place in self._coded):
            if categories := self.categories(term):
                codes = np.array(
                    [coding.codes(values[coding.factor]).values for coding in categories]
                )
                sizes = [len(coding.levels) for coding in categories]
                numbers = np.ravel_multi_index(tuple(codes), sizes, mode="clip")
                cells[term] = np.where((codes < 0).any(axis=0), -1, numbers)
        return cells

    def describe_cell(self, term: Term, values: Values, position: int) -> str:
        factors = [coding.factor for coding in self.categories(term)]
        return " with ".join(
            f"{f} = {phrasing.quoted(values[f].text_at(position))}" for f in factors
        )

    @property
    def is_learnt(self) -> bool:
        """Whether other training rows would give other columns."""
        return bool(self.constants) or any(factor.basis for factor in self.formula.factors)

    @property
    def has_fixed_span(self) -> bool:
        """Whether other training rows would at most recombine the columns, changing no fit."""
        recombining = set()
        for term, parts in zip(self.formula.terms, self.parts):
            for factor, (_, lacks_margin) in zip(term.factors, parts):
                function = getattr(factor.expression, "function", None)
                if (
                    function in ("poly", "scale", "center")
                    and factor.power == 1
                    and not lacks_margin
                ):
                    recombining.add(factor.expression)
                elif factor.basis or any(n in self.constants for n in ex.walk(factor.expression)):
                    return False
        outside = [
            n for part in (self.formula.response, *self.formula.offsets) for n in ex.walk(part)
        ]
        return set(self.constants) <= recombining and not set(self.constants) & set(outside)


def check_memory(rows: int, columns: int) -> None:
    # The design, a working copy, and a few matrices of the size of its triangular factor.
    needed = 8 * (2 * rows * columns + 4 * min(rows, columns) * columns)
    require_memory(
        needed,
        f"A design of {rows:,} rows and {columns:,} columns",
        "Use fewer terms or fewer rows. Interactions of many-level categories grow fastest.",
    )
