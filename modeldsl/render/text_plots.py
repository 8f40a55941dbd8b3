"""Draws a figure in characters, with plotext."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from modeldsl.core import phrasing
from modeldsl.core.figures import (
    Axis,
    Band,
    Box,
    Contour,
    Figure,
    Guide,
    Labels,
    Line,
    Mark,
    Panel,
    Points,
    Ranges,
    Tiles,
    lettering,
)
from modeldsl.render.palette import DISTINCT  # a graded palette's dark end is lost on black
from modeldsl.render.thinning import one_per_cell

_NARROWEST = 34
_FRAME = 3  # lines: the two edges, and the ticks
_MARGIN = 7  # columns, about: the two edges, and the ticks
_SYMBOLS = "•×○△□◇+*▽#@%"  # so that groups differ without colour too
_FILLS = "▓░█▒#=+*o%@x"
_LAYERS = {Band: -2, Contour: -1, Guide: -1, Labels: 1}  # the higher covers the lower
Limits = tuple[float, float]


def text_plot(figure: Figure, width: int) -> Iterator[Text]:
    yield Text(lettering(figure.title, 200), "bold")
    if isinstance(tiles := figure.panels[0].marks[0], Tiles):
        yield from _shaded(tiles, figure.panels[0].y.names)
        return
    columns = max(1, min(figure.columns, width // _NARROWEST))
    for start in range(0, len(figure.panels), columns):
        drawn = [
            _panel(
                panel, figure, min(width, 110) // columns - 1, 18 if len(figure.panels) == 1 else 12
            )
            for panel in figure.panels[start : start + columns]
        ]
        for lines in zip(*drawn):
            yield Text(" ").join(map(Text.from_ansi, lines))
    if figure.legend:
        legend = Text(f"{lettering(figure.legend_title)}: " if figure.legend_title else "")
        symbols = {
            mark.color: _symbol(mark, True)
            for p in figure.panels
            for mark in p.marks
            if hasattr(mark, "color") and not isinstance(mark, Line | Band)
        }
        for place, name in enumerate(figure.legend):
            legend.append(
                symbols.get(place, "─") * bool(name), DISTINCT[place % len(DISTINCT)]
            ).append(f" {lettering(name)}  ")
        yield legend


def _symbol(mark: Mark, has_legend: bool) -> str:
    place = getattr(mark, "color", None) or 0
    if isinstance(mark, Points):
        return _SYMBOLS[place % len(_SYMBOLS)] if has_legend or len(mark.x) <= 200 else "braille"
    return _FILLS[place % len(_FILLS)] if getattr(mark, "thick", 0) else "braille"


def _shaded(tiles: Tiles, names: Sequence[str]) -> Iterator[Text]:
    names = [lettering(name, 16) for name in names]
    margin = max(map(len, names)) + 4
    yield Text(" " * margin + "".join(f"{number:>3}" for number in range(1, len(names) + 1)))
    for number, (name, row) in enumerate(zip(names, np.nan_to_num(tiles.values)), 1):
        line = Text(f"{name} {number:>2} ".rjust(margin))
        for value in row:
            shade = " ░▒▓█"[round(4 * abs(value))]
            line.append(
                ("-" if value < 0 and shade != " " else " ") + 2 * shade, DISTINCT[int(value < 0)]
            )
        yield line
    yield Text("░ 0.25  ▒ 0.5  ▓ 0.75  █ 1; a minus marks a negative correlation")


def _extent(mark: Mark) -> tuple[Any, Any]:
    match mark:
        case Points(x, y) | Line(x, y):
            return x, y
        case Band(x, low, high):
            return x, np.append(low, high)
        case Ranges(at, low, high, horizontal, thick):
            along, across = (
                np.append(low, high),
                np.append(np.add(at, -thick / 2), np.add(at, thick / 2)),
            )
            return (along, across) if horizontal else (across, along)
        case Box(at, five):
            return five, [at]
        case Guide(kind, at):
            return ([at] if kind == "vertical" else []), ([at] if kind == "horizontal" else [])
    return [], []


def _limits(axis: Axis, side: int, panels: Sequence[Panel]) -> Limits:
    if axis.names:
        return (
            (0, len(axis.names) - 1)
            if side and len(axis.names) > 1
            else (-0.5, len(axis.names) - 0.5)
        )
    values = np.concatenate(
        [[], *(_extent(mark)[side] for panel in panels for mark in panel.marks)]
    )
    values = values[np.isfinite(values)]
    low, high = axis.limits or ((values.min(), values.max()) if len(values) else (0, 1))
    margin = 0 if high - low > 1e-12 * abs(high) else abs(high) / 10 or 1
    return float(low - margin), float(high + margin)


def _ticks(axis: Axis, limits: Limits, most: int) -> tuple[list[float], list[str]]:
    if axis.names:
        return list(range(len(axis.names))), [
            lettering(name, 24).strip() or '""' for name in axis.names
        ]
    rough = (limits[1] - limits[0]) / most
    power = 10.0 ** math.floor(math.log10(rough))
    step = max(
        next(power * n for n in (1, 2, 5, 10) if power * n >= 0.7 * rough), float(axis.whole)
    )
    places = [
        n * step for n in range(math.ceil(limits[0] / step), math.floor(limits[1] / step) + 1)
    ]
    if axis.dates:
        return places, [str(np.datetime64(int(day), "D")) for day in places]
    return places, [phrasing.number(place, 8) for place in places]


def _panel(panel: Panel, figure: Figure, width: int, height: int) -> list[str]:
    import plotext

    peers = figure.panels if figure.shares_axes else [panel]
    across, up = _limits(panel.x, 0, peers), _limits(panel.y, 1, peers)
    if panel.y.names and all(p.y.names == panel.y.names for p in figure.panels):
        slots = len({mark.color for p in peers for mark in p.marks if isinstance(mark, Box)})
        height = _FRAME + len(panel.y.names)
        if slots > 1:  # a line for each box of a level, and one between levels
            height, up = _FRAME + len(panel.y.names) * (slots + 1), (-0.5, len(panel.y.names) - 0.5)
    plotext.terminal.limit(False, False)
    canvas = plotext.figure
    canvas.clear()
    canvas.theme("colorless")
    canvas.plot_size(width, height)
    for mark in sorted(panel.marks, key=lambda mark: _LAYERS.get(type(mark), 0)):
        place = getattr(mark, "color", None)
        ink = None if place is None else tuple(bytes.fromhex(DISTINCT[place % len(DISTINCT)][1:]))
        pen = _Pen(canvas, plotext.pixel(foreground=ink), across, up, (2 * width, 4 * height))
        pen.mark(mark, _symbol(mark, bool(figure.legend)))
    canvas.ruler("x").lim(*across).ticks(*_ticks(panel.x, across, max(3, width // 11)))
    canvas.ruler("y").lim(*up).ticks(*_ticks(panel.y, up, height // 3)).direction(
        -1 if panel.y.names else 1
    )

    def caption(text: str, align: Callable[[str, int], str]) -> list[str]:
        return [set_cell_size(align(lettering(text, width), width), width)]

    has_titles = any(other.title for other in figure.panels)
    return [
        *caption(panel.title, str.center) * has_titles,
        *caption(panel.y.label, str.ljust),
        *canvas.build().string().splitlines(),
        *caption(panel.x.label, str.center),
    ]


@dataclass(frozen=True)
class _Pen:
    canvas: Any
    ink: Any
    across: Limits
    up: Limits
    dots: tuple[int, int]

    def _draw(self, x: Any, y: Any, symbol: str, joined: bool = True) -> None:
        import plotext

        x, y = np.asarray(x, float), np.asarray(y, float)
        kept = np.sort(one_per_cell(x, y, *self.dots)) if len(x) > 200 else np.isfinite(x + y)
        if len(x[kept]):
            marker = plotext.marker(symbol, self.ink)
            signal = self.canvas.signal(x[kept].tolist(), y[kept].tolist(), marker=marker)
            self.canvas.draw(signal.lines(joined))

    def _label(self, x: Any, y: Any, texts: Sequence[str]) -> None:
        """Write each towards the middle from its point, unless an earlier one is there."""
        columns, lines = self.dots[0] // 2 - _MARGIN, self.dots[1] // 4 - _FRAME
        taken: set[tuple[int, int]] = set()
        for left, height, text in zip(x, y, texts):
            across = (left - self.across[0]) / (self.across[1] - self.across[0])
            up = (height - self.up[0]) / (self.up[1] - self.up[0])
            if not (0 <= across <= 1 and 0 <= up <= 1):
                continue
            text, side = lettering(text, 16), -1 if across > 0.5 else 1
            column, line = round(across * columns), round(up * (lines - 1))
            cells = {(column + side * step, line) for step in range(cell_len(text) + 2)}
            if not cells & taken:
                taken |= cells
                start = left + side * (self.across[1] - self.across[0]) / columns
                alignment = "left" if side > 0 else "right"
                self.canvas.draw(self.canvas.text(start, height, text, alignment=alignment))

    def mark(self, mark: Mark, symbol: str) -> None:
        match mark:
            case Points(x, y) | Line(x, y):
                self._draw(x, y, symbol, joined=isinstance(mark, Line))
            case Band(x, low, high):
                for at in np.linspace(*self.across, self.dots[0]):
                    edges = [np.interp(at, x, edge, np.nan, np.nan) for edge in (low, high)]
                    self._draw([at, at], np.clip(edges, *self.up), "░")
            case Labels(x, y, texts):
                self._label(x, y, texts)
            case Contour(x, y, label):
                x, y = np.asarray(x), np.asarray(y)
                inside = (x <= self.across[1]) & (self.up[0] <= y) & (y <= self.up[1])
                self._draw(x[inside], y[inside], "·")
                self._label(x[inside][-1:], y[inside][-1:], [label])
            case Guide("horizontal", at):
                self._draw(self.across, [at, at], "┄")
            case Guide("vertical", at):
                self._draw([at, at], self.up, "┆")
            case Guide():
                ends = max(self.across[0], self.up[0]), min(self.across[1], self.up[1])
                self._draw(ends, ends, "braille")
            case Box(at, (least, low, middle, high, most)):
                self._draw([least, most], [at, at], "─")
                self._draw([low, high], [at, at], symbol)
                self._draw([middle], [at], "┃")
            case Ranges(places, lows, highs, horizontal, thick):
                strokes = math.ceil(self.dots[0] * thick / (self.across[1] - self.across[0])) + 1
                apart = 1 if thick or horizontal else 1 + 6 * len(places) // self.dots[0]
                for at, low, high in list(zip(places, lows, highs))[::apart]:
                    if horizontal and high > low:
                        self._draw([low, high], [at, at], symbol if thick else "─")
                    elif high > low:
                        for x in at + thick * np.linspace(-0.45, 0.45, strokes):
                            self._draw([x, x], [low, high], symbol)
