"""One description of a figure, which the terminal and matplotlib both draw."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from modeldsl.core import phrasing

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Values = NDArray[Any] | Sequence[float]

ACCENT, MUTED = 1, 11  # places in the palette


@dataclass(frozen=True)
class Points:
    x: Values
    y: Values
    color: int = 0  # a place in the palette, and in the figure's legend


@dataclass(frozen=True)
class Line:
    x: Values
    y: Values
    color: int | None = 0  # None is the colour of the text
    dashed: bool = False


@dataclass(frozen=True)
class Band:
    """A shaded interval along a curve, behind the other marks. `x` is in order."""

    x: Values
    low: Values
    high: Values
    color: int | None = 0


@dataclass(frozen=True)
class Labels:
    """Text beside points. Where two would overlap, the earlier is drawn."""

    x: Values
    y: Values
    texts: Sequence[str]


@dataclass(frozen=True)
class Contour:
    """A reference curve, drawn only where the other marks take the axes."""

    x: Values
    y: Values
    label: str = ""


@dataclass(frozen=True)
class Guide:
    """A reference line across the whole panel."""

    kind: Literal["horizontal", "vertical", "diagonal"]
    at: float = 0.0
    label: str = ""


@dataclass(frozen=True)
class Ranges:
    """Intervals, or bars when `thick`, at the given places on the other axis."""

    at: Values
    low: Values
    high: Values
    horizontal: bool = False
    thick: float = 0.0
    color: int = 0


@dataclass(frozen=True)
class Box:
    """One horizontal box plot: the whisker, quartile, median, quartile and whisker."""

    at: float
    five: tuple[float, ...]
    thick: float
    color: int = 0


@dataclass(frozen=True)
class Tiles:
    """A square of correlations."""

    values: NDArray[Any]


Mark = Points | Line | Band | Labels | Contour | Guide | Ranges | Box | Tiles


@dataclass(frozen=True)
class Axis:
    label: str = ""
    names: Sequence[str] = ()  # for categories, which stand at 0, 1, 2, ...
    every: int = 1  # where there is little room, only every so many names are shown
    dates: bool = False  # the values are days since 1970
    whole: bool = False  # ticks belong on whole numbers
    limits: tuple[float, float] | None = None
    slots: int = 1  # how many marks stand side by side at each name

    def shift(self, slot: float) -> float:
        """From a name to one of its slots. A slot's room is left empty between names."""
        return (slot - (self.slots - 1) / 2) / (self.slots + 1)


@dataclass(frozen=True)
class Panel:
    marks: Sequence[Mark]
    x: Axis
    y: Axis
    title: str = ""


@dataclass(frozen=True)
class Figure:
    title: str
    panels: Sequence[Panel]
    columns: int = 1
    legend: Sequence[str] = ()
    legend_title: str = ""
    shares_axes: bool = False
    graded: int = 0  # how many of the first colours stand for rising values
    is_matrix: bool = False  # of each column against each, with their counts down the diagonal
    is_sideways: bool = False  # the X of `Y ~ X` runs down the side


def lettering(text: str, most: int = 48) -> str:
    """Text as a figure shows it: cut to length, and without the backticks that quote a name."""
    text = re.sub(r"`([^`]+)`", r"\1", phrasing.printable(text))
    return text if len(text) <= most else text[: most - 1] + "…"
