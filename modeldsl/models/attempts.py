"""Work on many resamples, of which some may fail. Each failure is kept, to be counted and said."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.models.parallel import mapped
from modeldsl.search.subsets.incumbents import OutOfTime

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Failure:
    message: str
    hint: str | None


@dataclass(frozen=True)
class Attempts(Generic[Answer]):
    noun: str
    answers: list[Answer]
    failures: list[Failure]

    def __len__(self) -> int:
        return len(self.answers) + len(self.failures)

    def require(self, fewest: int) -> None:
        if len(self.answers) < fewest:
            raise ScriptError(self.on_failures(), self.failures[0].hint)

    def on_failures(self, consequence: str = "") -> str:
        return (
            f"The recipe failed on {len(self.failures):,} of {phrasing.count(len(self), self.noun)}"
            f"{consequence}. On the first: {self.failures[0].message}"
        )


def attempted(
    function: Callable[[Item], Answer], items: Iterable[Item], noun: str, count: int
) -> Attempts[Answer]:
    def attempt(item: Item) -> Answer | Failure:
        try:
            return function(item)
        except OutOfTime as late:  # the rest would each take as long
            hint = "Narrow the search with `max` or `keep`, or allow longer with `within`."
            raise ScriptError(f"On one {noun}: {late.message}", hint) from None
        except ScriptError as error:
            return Failure(error.message, error.hint)

    found = mapped(attempt, items, noun, count)
    answers = [each for each in found if not isinstance(each, Failure)]
    return Attempts(noun, answers, [each for each in found if isinstance(each, Failure)])
