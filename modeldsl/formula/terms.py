"""A formula with every term spelt out, and the hierarchy among its terms."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from modeldsl.expressions.evaluator import inputs_of
from modeldsl.syntax import expression_nodes as ex
from modeldsl.syntax.printing import written


@dataclass(frozen=True)
class Factor:
    """One variable of a term: `x`, `log(x)`, `x^2` or `poly(x, 3)`."""

    base: str
    power: int
    expression: ex.Node = field(compare=False)

    @classmethod
    def of(cls, expression: ex.Node, power: int = 1) -> Factor:
        return cls(written(expression), power, expression)

    @property
    def basis(self) -> tuple[str, int] | None:
        """The function and its size, for `poly`, `spline` and `bspline`."""
        match self.expression:
            case ex.Call((_, ex.Number(size)), "poly" | "spline" as function):
                return function, int(size)
            case ex.Call(operands, "bspline"):
                return "bspline", len(operands) + 2
        return None

    @property
    def settings(self) -> list[float]:
        """The numbers written in its basis: a size, or knots."""
        operands = getattr(self.expression, "operands", ())[1:]
        return [ex.literal_number(operand) or 0.0 for operand in operands]

    @property
    def values(self) -> ex.Node:
        """The expression to evaluate, before any basis."""
        if isinstance(self.expression, ex.Call) and self.basis:
            return self.expression.operands[0]
        if self.power == 1:
            return self.expression
        operands = (self.expression, ex.Number(self.power))
        return ex.Operation(operands, ("^",), span=self.expression.span)

    @property
    def inputs(self) -> list[str]:
        """The columns that it reads."""
        return inputs_of(self.values)

    def __hash__(self) -> int:
        return hash(self.base)

    def __str__(self) -> str:
        return self.base if self.power == 1 else f"{self.base}^{self.power}"


@dataclass(frozen=True)
class Term:
    factors: tuple[Factor, ...]

    @cached_property
    def key(self) -> frozenset[Factor]:
        return frozenset(self.factors)

    @cached_property
    def powers(self) -> dict[str, int]:
        powers: dict[str, int] = defaultdict(int)
        for factor in self.factors:
            powers[factor.base] += factor.power
        return dict(powers)

    @property
    def inputs(self) -> list[str]:
        return [name for factor in self.factors for name in factor.inputs]

    def is_below(self, other: Term) -> bool:
        """Whether hierarchy lets the other term into a model only with this one."""
        if self.powers == other.powers:
            return False
        return all(power <= other.powers.get(base, 0) for base, power in self.powers.items())

    def __str__(self) -> str:
        return ":".join(map(str, self.factors))


def response_parts(response: ex.Node) -> tuple[ex.Node, ...]:
    """The time and the event of `survival(time, event)`, or else the response itself."""
    is_survival = isinstance(response, ex.Call) and response.function == "survival"
    return response.operands if is_survival else (response,)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Formula:
    response: ex.Node
    terms: tuple[Term, ...]
    intercept: bool = True
    offsets: tuple[ex.Node, ...] = ()

    @property
    def outcomes(self) -> tuple[ex.Node, ...]:
        return response_parts(self.response)

    @cached_property
    def term_names(self) -> list[str]:
        return list(map(str, self.terms))

    @cached_property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term.factors))

    @cached_property
    def predictors(self) -> list[str]:
        """The columns that a prediction needs."""
        parts = (*(factor.values for factor in self.factors), *self.offsets)
        return list(dict.fromkeys(name for part in parts for name in inputs_of(part)))

    @cached_property
    def columns(self) -> list[str]:
        return ex.names_in(self.response, *(f.values for f in self.factors), *self.offsets)

    def with_terms(self, chosen: Iterable[bool]) -> Formula:
        return replace(self, terms=tuple(itertools.compress(self.terms, chosen)))

    @property
    def right_side(self) -> str:
        return self._right_side(self.term_names)

    def written_with(self, terms: Iterable[str]) -> str:
        return f"{written(self.response)} ~ {self._right_side(terms)}"

    def _right_side(self, terms: Iterable[str]) -> str:
        parts = [*terms, *(f"offset({written(o)})" for o in self.offsets)]
        return " + ".join(parts if self.intercept else ["0", *parts]) or "1"

    def __str__(self) -> str:
        return self.written_with(self.term_names)


def hierarchy(terms: Sequence[Term]) -> list[tuple[int, int]]:
    """Each pair of positions (lower, upper) where the upper term needs the lower."""
    if all(len(term.factors) == 1 and term.factors[0].power == 1 for term in terms):
        return []
    by_bases: dict[frozenset[str], list[int]] = defaultdict(list)
    for place, term in enumerate(terms):
        by_bases[frozenset(term.powers)].append(place)
    pairs = []
    for upper, term in enumerate(terms):
        bases = list(term.powers)
        subsets: Iterable[frozenset[str]] = by_bases
        if 2 ** len(bases) < len(by_bases):  # listing the subsets beats trying every other term
            sizes = range(1, len(bases) + 1)
            subsets = (frozenset(c) for size in sizes for c in itertools.combinations(bases, size))
        lowers = (lower for subset in subsets for lower in by_bases.get(subset, ()))
        pairs += [(lower, upper) for lower in lowers if terms[lower].is_below(term)]
    return pairs
