"""What every statement gives: named tables, notes, and a layout of them for people."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from modeldsl.core.quiet import quietly

if TYPE_CHECKING:
    from pandas import DataFrame

    from modeldsl.core.figures import Figure

T = TypeVar("T")


@dataclass(frozen=True)
class Note:
    level: Literal["note", "warning"]
    text: str


class Notes(list[Note]):
    """What a statement dropped, assumed or doubts, each said once."""

    def say(self, text: str) -> None:
        self._add(Note("note", text))

    def warn(self, text: str) -> None:
        self._add(Note("warning", text))

    def _add(self, note: Note) -> None:
        if note not in self:
            self.append(note)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    spaced: bool = False  # prose, set off by blank lines; not a line of a report


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Facts:
    """Labelled figures, run together on a few lines."""

    items: Mapping[str, str]


@dataclass(frozen=True)
class Table:
    frame: DataFrame
    title: str = ""
    headings: Mapping[str, str] = field(default_factory=dict)
    marked: int | None = None  # the position of the row that was chosen
    most: int = 60  # rows shown; the rest are counted
    digits: int = 4
    is_data: bool = False  # its columns are the user's, so their names mean nothing to us
    by_row: bool = False  # a row's numbers share a scale, and a column's do not
    keys: int = 1  # the first columns, which name a row in every part of a wide table
    keeps_names: bool = False  # its headings are the columns' own names
    # The decimal places of some columns. Ask for them here, and never round the frame: the
    # renderer would pad a rounded number with false zeros.
    places: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Picture:
    figure: Figure
    saved: bool = False  # in a file, so a terminal need not draw it


Block = Heading | Paragraph | Code | Facts | Table | Picture


@dataclass
class Result:
    """The outcome of one statement. The first table is the main one."""

    tables: dict[str, DataFrame] = field(default_factory=dict)
    # Both are called on demand, so a program that wants only the tables pays for neither.
    view: Callable[[], Iterable[Block]] = field(default=tuple, repr=False)
    figure: Callable[[], Figure] | None = field(default=None, repr=False)
    rows_of: Any = field(default=None, repr=False)  # the data set that its first table adds to
    notes: list[Note] = field(default_factory=list)
    statement: str = ""
    line: int = 0
    source: str = ""

    def __getstate__(self) -> dict[str, Any]:
        """Closures do not pickle, so the view and the figure go as what they give."""
        return vars(self) | {
            "view": _settled(lambda: tuple(self.view())),
            "rows_of": None,
            "figure": self.figure and _settled(self.figure),
        }

    # Python and IPython look for these here, though the renderers are a layer above.

    def __str__(self) -> str:
        return import_module("modeldsl.render.terminal").as_text(self)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        return import_module("modeldsl.render.notebooks").bundle(self)

    def _repr_html_(self) -> str:
        return self._repr_mimebundle_()["text/html"]


def _settled(compute: Callable[[], T]) -> Callable[[], T]:
    """A function that pickles, and gives or raises what `compute` does now."""
    try:
        with quietly():
            return partial(_give, compute())
    except Exception as problem:
        return partial(_raise, problem)


def _give(value: T) -> T:
    return value


def _raise(problem: Exception) -> Any:
    raise problem
