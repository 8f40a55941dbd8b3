"""Draws a figure in characters, with plotext."""

from __future__ import annotations

import itertools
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
from modeldsl.render.clipping import within
from modeldsl.render.palette import DISTINCT  # a graded palette's dark end is lost on black
from modeldsl.render.text_labels import Limits, Room
from modeldsl.render.thinning import one_per_cell

_NARROWEST = 34
_FRAME = 3  # lines: the two edges, and the ticks
_FEW = 200  # points; more are drawn as dots
_SYMBOLS = "•×○△□◇+*▽#@·"  # so that groups differ without colour too
_FILLS = "▓░█▒#=+*o%@x"
_LAYERS = {Band: -3, Contour: -2, Guide: -2, Line: -1, Box: 1}  # the higher covers the lower


def text_plot(figure: Figure, width: int) -> Iterator[Text]:
    yield Text(lettering(figure.title, 200), "bold")
    if isinstance(tiles := figure.panels[0].marks[0], Tiles):
        yield from _shaded(tiles, figure.panels[0].y.names)
        return
    columns = max(1, min(figure.columns, width // _NARROWEST))
    panels = figure.panels
    if figure.is_matrix and columns < figure.columns:  # with no room for it, each pair once
        panels = list(itertools.compress(panels, np.tri(figure.columns).flat))
    columns -= columns > 2 and len(panels) % columns == 1  # leave no panel alone in a row
    for start in range(0, len(panels), columns):
        row = panels[start : start + columns]
        is_listed = all(panel.y.names and panel.y.names == row[0].y.names for panel in row)
        size = min(width, 120) // columns - 1, 18 if len(figure.panels) == 1 else 13
        for lines in zip(*(_panel(panel, figure, *size, is_listed) for panel in row)):
            yield Text(" ").join(map(Text.from_ansi, lines))
    yield from _legend(figure, width)


def _legend(figure: Figure, width: int) -> Iterator[Text]:
    marks = [mark for panel in figure.panels for mark in panel.marks if hasattr(mark, "color")]
    symbols = {mark.color: "─" for mark in marks}
    symbols |= {m.color: _symbol(m, True) for m in marks if _symbol(m, True) != "braille"}
    symbols |= {mark.color: _symbol(mark, True) for mark in marks if isinstance(mark, Box)}
    line = Text(f"{lettering(figure.legend_title)}: " if figure.legend_title else "")
    for place, name in enumerate(figure.legend):
        if name and place in symbols:
            key = Text.assemble((symbols[place], DISTINCT[place % len(DISTINCT)]), " ")
            key.append(lettering(name) + "  ")
            if line.cell_len + key.cell_len > width:
                yield line
                line = Text()
            line += key
    if line:
        yield line


def _symbol(mark: Mark, has_legend: bool) -> str:
    place = getattr(mark, "color", None) or 0
    if isinstance(mark, Points):
        return _SYMBOLS[place % len(_SYMBOLS)] if has_legend or len(mark.x) <= _FEW else "braille"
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


def _ticks(axis: Axis, limits: Limits, most: int, width: int) -> tuple[list[float], list[str]]:
    if axis.names:
        return list(range(len(axis.names))), [
            lettering(name, max(16, width // 3)).strip() or '""' for name in axis.names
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


def _panel(panel: Panel, figure: Figure, width: int, height: int, is_listed: bool) -> list[str]:
    """If `is_listed`, each name down the side gets a line."""
    import plotext

    peers = figure.panels if figure.shares_axes else [panel]
    across, up = _limits(panel.x, 0, peers), _limits(panel.y, 1, peers)
    if is_listed:
        names, slots = len(panel.y.names), panel.y.slots
        height = _FRAME + names
        if slots > 1:  # a line for each slot, and one between names
            height = _FRAME + names * (slots + 1) - 1
            up = panel.y.shift(0), names - 1 + panel.y.shift(slots - 1)
    plotext.terminal.limit(False, False)
    canvas = plotext.figure
    canvas.clear()
    canvas.theme("colorless")
    canvas.plot_size(width, height)
    is_dense = any(isinstance(mark, Points) and len(mark.x) > _FEW for mark in panel.marks)
    layers = {**_LAYERS, Line: 1} if is_dense else _LAYERS
    for mark in sorted(panel.marks, key=lambda mark: layers.get(type(mark), 0)):
        place = getattr(mark, "color", None)
        ink = None if place is None else tuple(bytes.fromhex(DISTINCT[place % len(DISTINCT)][1:]))
        pen = _Pen(canvas, plotext.pixel(foreground=ink), across, up, (2 * width, 4 * height))
        is_bold = is_dense and isinstance(mark, Line)  # or it would be lost in the cloud
        pen.mark(mark, "hd" if is_bold else _symbol(mark, bool(figure.legend)))
    places, ticks = _ticks(panel.y, up, height // 3, width)
    margin = 2 + max(map(cell_len, ticks), default=0)
    _write_labels(canvas, panel, Room(across, up, width - margin, height - _FRAME))
    canvas.ruler("x").lim(*across).ticks(*_ticks(panel.x, across, max(3, width // 11), width))
    canvas.ruler("y").lim(*up).ticks(places, ticks).direction(-1 if panel.y.names else 1)

    def caption(text: str, align: Callable[[str, int], str]) -> list[str]:
        return [set_cell_size(align(lettering(text, width), width), width)]

    has_titles = any(other.title for other in figure.panels)
    return [
        *caption(panel.title, str.center) * has_titles,
        *caption(panel.y.label, str.ljust),
        *canvas.build().string().splitlines(),
        *caption(panel.x.label, str.center),
    ]


def _write_labels(canvas: Any, panel: Panel, room: Room) -> None:
    (_, right), (bottom, top) = room.across, room.up
    wanted = [each for m in panel.marks if isinstance(m, Labels) for each in zip(m.x, m.y, m.texts)]
    ends: dict[str, tuple[float, float]] = {}
    for mark in panel.marks:
        if isinstance(mark, Contour) and bottom < (end := np.interp(right, mark.x, mark.y)) < top:
            ends.setdefault(mark.label, (right, float(end)))
        elif isinstance(mark, Guide) and mark.label:
            ends[mark.label] = (mark.at, top) if mark.kind == "vertical" else (right, mark.at)
    wanted += [(*end, label) for label, end in ends.items()]
    for mark in panel.marks if wanted else ():
        if isinstance(mark, Points):
            room.occupy(mark.x, mark.y)
    for x, y, label in wanted:
        if start := room.claim(x, y, text := lettering(label, 18)):
            canvas.draw(canvas.text(*start, text))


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
        if len(x) > _FEW:
            kept = np.sort(one_per_cell(x, y, *self.dots))
            x, y = x[kept], y[kept]
        points = np.column_stack([x, y])[np.isfinite(x + y)]
        marker = plotext.marker(symbol, self.ink)
        # plotext would trace a line all the way to an end that is far out of the frame.
        for run in within(points, np.array([self.across, self.up]), joined):
            signal = self.canvas.signal(*run.T.tolist(), marker=marker)
            self.canvas.draw(signal.lines(joined))

    def mark(self, mark: Mark, symbol: str) -> None:
        match mark:
            case Points(x, y) | Line(x, y):
                self._draw(x, y, symbol, joined=isinstance(mark, Line))
            case Band(x, low, high) if len(x):
                for at in np.linspace(*self.across, self.dots[0]):
                    edges = [np.interp(at, x, edge, np.nan, np.nan) for edge in (low, high)]
                    self._draw([at, at], edges, "░")
            case Contour(x, y):
                places = np.linspace(*self.across, self.dots[0] // 4)
                self._draw(places, np.interp(places, x, y, np.nan, np.nan), "·", joined=False)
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
                columns = np.linspace(*self.across, self.dots[0])
                apart = 1 if thick or horizontal else 1 + 6 * len(places) // self.dots[0]
                for at, low, high in list(zip(places, lows, highs))[::apart]:
                    if horizontal and high > low:
                        self._draw([low, high], [at, at], symbol if thick else "─")
                    elif high > low:
                        for x in (at, *columns[np.abs(columns - at) < thick / 2]):
                            self._draw([x, x], [low, high], symbol)
