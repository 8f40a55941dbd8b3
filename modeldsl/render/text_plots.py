"""Draws a figure in characters, with plotext."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from rich.text import Text

from modeldsl import phrasing
from modeldsl.figures import Axis, Box, Figure, Guide, Line, Mark, Panel, Points, Ranges, Tiles
from modeldsl.render.crowds import one_per_cell
from modeldsl.render.palette import color

_NARROWEST = 34
_SYMBOLS = "•×○△□◇+*▽#@%"  # so that groups differ without colour too
_FILLS = "█░▓▒#=+*o%@x"
Limits = tuple[float, float]


def text_plot(figure: Figure, width: int) -> Iterator[Text]:
    yield Text(phrasing.printable(figure.title), "bold")
    if isinstance(tiles := figure.panels[0].marks[0], Tiles):
        yield from _shaded(tiles, figure.panels[0].y.names)
        return
    columns = max(1, min(figure.columns, width // _NARROWEST))
    for start in range(0, len(figure.panels), columns):
        drawn = [
            _panel(
                panel, figure, min(width, 110) // columns - 1, 20 if len(figure.panels) == 1 else 13
            )
            for panel in figure.panels[start : start + columns]
        ]
        for lines in zip(*drawn):
            yield Text(" ").join(map(Text.from_ansi, lines))
    if figure.legend:
        legend = Text(f"{phrasing.printable(figure.legend_title)}: " * bool(figure.legend_title))
        symbols = {
            mark.color: _symbol(mark, True)
            for p in figure.panels
            for mark in p.marks
            if hasattr(mark, "color") and not isinstance(mark, Line)
        }
        for place, name in enumerate(figure.legend):
            legend.append(symbols.get(place, "─") * bool(name), color(place)).append(
                f" {phrasing.printable(name)}  "
            )
        yield legend


def _symbol(mark: Mark, has_legend: bool) -> str:
    place = getattr(mark, "color", None) or 0
    if isinstance(mark, Points):
        return _SYMBOLS[place % len(_SYMBOLS)] if has_legend or len(mark.x) <= 200 else "braille"
    return _FILLS[place % len(_FILLS)] if getattr(mark, "thick", 0) else "braille"


def _shaded(tiles: Tiles, names: Sequence[str]) -> Iterator[Text]:
    names = [phrasing.printable(name)[:16] for name in names]
    margin = max(map(len, names)) + 4
    yield Text(" " * margin + "".join(f"{number:>3}" for number in range(1, len(names) + 1)))
    for number, (name, row) in enumerate(zip(names, np.nan_to_num(tiles.values)), 1):
        line = Text(f"{name} {number:>2} ".rjust(margin))
        for value in row:
            shade = " ░▒▓█"[round(4 * abs(value))]
            line.append(
                ("-" if value < 0 and shade != " " else " ") + 2 * shade, color(int(value < 0))
            )
        yield line
    yield Text("░ 0.25  ▒ 0.5  ▓ 0.75  █ 1; a minus marks a negative correlation")


def _extent(mark: Mark) -> tuple[Any, Any]:
    match mark:
        case Points(x, y) | Line(x, y):
            return x, y
        case Ranges(at, low, high, horizontal, thick):
            along, across = (
                np.append(low, high),
                np.append(np.add(at, -thick / 2), np.add(at, thick / 2)),
            )
            return (along, across) if horizontal else (across, along)
        case Box(at, five):
            return five, [at]
        case Guide(kind, at):
            return [at] * (kind == "vertical"), [at] * (kind == "horizontal")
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
        return list(range(len(axis.names))), [phrasing.printable(name)[:24] for name in axis.names]
    rough = (limits[1] - limits[0]) / most
    power = 10.0 ** math.floor(math.log10(rough))
    step = max(next(power * n for n in (1, 2, 5, 10) if power * n >= rough), float(axis.whole))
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
        height = 5 + len(panel.y.names)
        if slots > 1:  # a line for each box of a level, and one between levels
            height, up = 5 + len(panel.y.names) * (slots + 1), (-0.5, len(panel.y.names) - 0.5)
    plotext.terminal.limit(False, False)
    canvas = plotext.figure
    canvas.clear()
    canvas.theme("colorless")
    canvas.plot_size(width, height)
    for mark in sorted(panel.marks, key=lambda mark: not isinstance(mark, Guide)):
        _mark(canvas, mark, _symbol(mark, bool(figure.legend)), across, up, (2 * width, 4 * height))
    canvas.ruler("x").lim(*across).ticks(*_ticks(panel.x, across, max(3, width // 11)))
    canvas.ruler("y").lim(*up).ticks(*_ticks(panel.y, up, 6)).direction(-1 if panel.y.names else 1)
    labels = f"{panel.y.label} ↑  " * bool(
        panel.y.label and not panel.y.names
    ) + f"{panel.x.label} →" * bool(panel.x.label)
    canvas.title(phrasing.printable(panel.title)[:width] or " ")
    canvas.label(phrasing.printable(labels)[:width] or " ", 0)
    return canvas.build().string().splitlines()


def _mark(
    canvas: Any, mark: Mark, symbol: str, across: Limits, up: Limits, dots: tuple[int, int]
) -> None:
    import plotext

    place = getattr(mark, "color", None)
    ink = None if place is None else tuple(bytes.fromhex(color(place)[1:]))

    def draw(x: Any, y: Any, symbol: str, joined: bool = True) -> None:
        x, y = np.asarray(x, float), np.asarray(y, float)
        kept = np.sort(one_per_cell(x, y, *dots)) if len(x) > 200 else np.isfinite(x + y)
        if len(x[kept]):
            marker = plotext.marker(symbol, plotext.pixel(foreground=ink))
            canvas.draw(
                canvas.signal(x[kept].tolist(), y[kept].tolist(), marker=marker).lines(joined)
            )

    match mark:
        case Points(x, y) | Line(x, y):
            draw(x, y, symbol, joined=isinstance(mark, Line))
        case Guide(kind, at):
            both = [max(across[0], up[0]), min(across[1], up[1])]
            ends = {
                "horizontal": (across, [at, at]),
                "vertical": ([at, at], up),
                "diagonal": (both, both),
            }
            draw(*ends[kind], {"horizontal": "┄", "vertical": "┆"}.get(kind, "braille"))
        case Box(at, five):
            for x, part in (
                ((five[0], five[4]), "─"),
                ((five[1], five[3]), "▒" if symbol == "█" else symbol),
                ((five[2], five[2]), "┃"),
            ):
                draw(x, [at, at], part)
        case Ranges(places, lows, highs, horizontal, thick):
            columns = 1 if horizontal else math.ceil(dots[0] * thick / (across[1] - across[0])) + 1
            for at, low, high in zip(places, lows, highs):
                for x in at + thick * np.linspace(-0.45, 0.45, columns) if high > low else ():
                    if horizontal:
                        draw([low, high], [at, at], symbol if thick else "─")
                    else:
                        draw([x, x], [low, high], symbol)
