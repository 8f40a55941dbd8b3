"""Draws a figure with matplotlib, as PNG, SVG or PDF."""

from __future__ import annotations

import contextlib
import io
import logging
import math
import textwrap
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats, Mask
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
from modeldsl.core.quiet import quietly
from modeldsl.render.image_labels import annotate
from modeldsl.render.palette import GUIDE, INK, palette
from modeldsl.render.thinning import loners, one_per_cell

_STYLE = {
    "text.parse_math": False,  # a $ in a column's name is a $
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999999",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "grid.color": "#EBEBEB",
    "xtick.color": "#555555",
    "ytick.color": "#555555",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "modeldsl",
}
_LETTERS_ACROSS = 56  # that fit in a figure, unless they slant
_MOST_RANGES = 2000
_MOST_POINTS = 200_000  # in a panel; past this, more add only time


def image(figure: Figure, kind: str) -> bytes:
    fonts, _ = _fonts_for(figure)
    import matplotlib.style
    from matplotlib.figure import Figure as Canvas

    colors = palette(figure)
    crowd = max(sum(len(m.x) for m in p.marks if isinstance(m, Points)) for p in figure.panels)
    style = matplotlib.style.context(
        ["default", {**_STYLE, "font.family": fonts}]
    )  # not the host's
    with style, matplotlib.rc_context({"timezone": "UTC"}), quietly():
        width, heights = _size(figure)
        canvas = Canvas((width, sum(heights)), layout="constrained")
        shared = figure.shares_axes
        layout: Any = {"sharex": shared, "sharey": shared, "height_ratios": heights}
        grid = canvas.subplots(len(heights), figure.columns, squeeze=False, **layout)
        for place, axes in enumerate(grid.flat):
            if place < len(figure.panels):
                _panel(axes, figure.panels[place], colors, crowd * shared)
                _frame(axes, figure, place)
            else:
                axes.remove()
        title = textwrap.wrap(
            lettering(figure.title, 1000), int(9 * width), max_lines=2, placeholder=" …"
        )
        canvas.suptitle("\n".join(title), fontsize=12, fontweight="bold", x=0.01, ha="left")
        _legend(canvas, figure, colors)
        if any(isinstance(mark, Contour | Labels) for p in figure.panels for mark in p.marks):
            canvas.get_layout_engine().execute(canvas)  # type: ignore[union-attr]
            for axes, panel in zip(grid.flat, figure.panels):
                annotate(axes, panel)
        buffer = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
        canvas.savefig(buffer, format=kind, dpi=130, metadata=undated)
    return buffer.getvalue()


def undrawable(figure: Figure) -> str:
    """The characters in its labels that no installed font has, and that are drawn as boxes."""
    return _fonts_for(figure)[1]


def _fonts_for(figure: Figure) -> tuple[list[str], str]:
    axes = [axis for panel in figure.panels for axis in (panel.x, panel.y)]
    labels = [figure.title, figure.legend_title, *figure.legend, *(p.title for p in figure.panels)]
    labels += [text for axis in axes for text in (axis.label, *axis.names)]
    marks = [mark for panel in figure.panels for mark in panel.marks]
    labels += [text for mark in marks if isinstance(mark, Labels) for text in mark.texts]
    return _fonts_with(frozenset(phrasing.printable("".join(filter(None, labels)))))


@lru_cache(maxsize=16)
def _fonts_with(characters: frozenset[str]) -> tuple[list[str], str]:
    """The usual font and such others as these characters need; and those that none has."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it chatters about its font cache
    from matplotlib import font_manager, ft2font

    fonts, lacking = ["DejaVu Sans"], {char for char in characters if not char.isascii()}
    installed = [
        font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name
    ]
    for font in sorted(installed, key=lambda f: (f.name != fonts[0], "Sans" not in f.name, f.name)):
        if lacking and font.style == "normal" and font.weight in range(300, 501):
            with contextlib.suppress(OSError, RuntimeError):  # since removed, or damaged
                glyphs = ft2font.FT2Font(font.fname)
                if found := {char for char in lacking if glyphs.get_char_index(ord(char))}:
                    fonts, lacking = list(dict.fromkeys([*fonts, font.name])), lacking - found
    return [*fonts, "sans-serif"], "".join(sorted(lacking))


def _size(figure: Figure) -> tuple[float, list[float]]:
    """In inches: the width, and the height of each row of panels."""
    panels, columns = figure.panels, figure.columns
    rows = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    width = 6.5 if columns == 1 else min(4.3 * columns, 8 + 0.9 * columns)
    usual = 4.2 if len(rows) == 1 else min(3.3, 1.3 + 4 / len(rows))

    def height(row: Sequence[Panel]) -> float:
        if not all(panel.y.names for panel in row) or figure.is_matrix:
            return usual
        each = max(0.26, 0.19 * row[0].y.slots)
        return min(1.8 + len(row[0].y.names) * each, 40 / len(rows))

    heights = list(map(height, rows))
    if any(isinstance(mark, Tiles) for mark in panels[0].marks):
        width, heights = max(5.5, heights[0] + 2), [max(4.5, heights[0] + 1)]
    longest = max((len(lettering(name)) for p in panels for name in p.y.names), default=0)
    key = max((len(lettering(name)) for name in figure.legend), default=0)
    return width + (0.6 + 0.07 * max(key, 8)) * bool(key) + 0.07 * max(longest - 12, 0), heights


def _legend(canvas: Any, figure: Figure, colors: list[str]) -> None:
    """Each colour's key is of the kind of mark that has it."""
    from matplotlib.lines import Line2D

    marks = [mark for panel in figure.panels for mark in panel.marks]
    keys, names = [], []
    for place, name in enumerate(figure.legend):
        own = [mark for mark in marks if getattr(mark, "color", None) == place]
        if name and (kinds := set(map(type, own))):
            symbol = "s" if Box in kinds else "o" if Points in kinds else "s" * (Line not in kinds)
            style = min(("--" if m.dashed else "-" for m in own if isinstance(m, Line)), default="")
            keys.append(Line2D([], [], color=colors[place], marker=symbol, ls=style, lw=1.8))
            names.append(lettering(name))
    if keys:
        canvas.legend(keys, names, title=lettering(figure.legend_title), loc="outside right center")


def _panel(axes: Any, panel: Panel, colors: list[str], crowd: int) -> None:
    """Points are drawn as if among a `crowd`, where clouds must look alike, or else by theirs."""
    clouds = [mark for mark in panel.marks if isinstance(mark, Points)]
    x, y = (np.concatenate([[], *(getattr(cloud, side) for cloud in clouds)]) for side in "xy")
    alone = iter(np.split(loners(x, y), np.cumsum([len(c.x) for c in clouds], dtype=int)))
    for mark in panel.marks:
        place = getattr(mark, "color", None)
        color = INK if place is None else colors[place]
        if isinstance(mark, Points):
            among = crowd or len(mark.x)
            _points(axes, np.asarray(mark.x), np.asarray(mark.y), next(alone), color, among)
        else:
            _mark(axes, mark, color)


def _frame(axes: Any, figure: Figure, place: int) -> None:
    panel, (row, column) = figure.panels[place], divmod(place, figure.columns)
    is_lowest = place + figure.columns >= len(figure.panels)
    labels_all = not figure.shares_axes and not figure.is_matrix
    axes.set_title(lettering(panel.title, 60))
    _axis(axes.xaxis, panel.x, labels_all or is_lowest)
    _axis(axes.yaxis, panel.y, labels_all or not column)
    if figure.is_matrix and row == column:  # the side names the whole row, not these counts
        axes.set(yticks=[], ylabel=lettering(panel.x.label, 60) * (not column))
    for limits, set_limits in ((panel.x.limits, axes.set_xlim), (panel.y.limits, axes.set_ylim)):
        if limits and (margin := 0.03 * (limits[1] - limits[0])):
            set_limits(limits[0] - margin, limits[1] + margin)
    if panel.y.names:
        axes.set_ylim(len(panel.y.names) - 0.5, -0.5)  # the first name on top, as in a table
    if names := panel.x.names:
        axes.set_xlim(-0.5, len(names) - 0.5)
        if len(names) * max(map(len, names)) > _LETTERS_ACROSS / figure.columns:
            axes.set_xticks(axes.get_xticks(), axes.get_xticklabels(), rotation=40, ha="right")
    axes.tick_params(labelbottom=is_lowest or not figure.shares_axes)


def _axis(drawn: Any, axis: Axis, is_labelled: bool) -> None:
    from matplotlib import dates, ticker

    drawn.set_label_text(lettering(axis.label, 60) * is_labelled)
    if axis.names:
        places = range(0, len(axis.names), axis.every)
        drawn.set_ticks(places, [lettering(axis.names[place]) for place in places])
    elif axis.dates:
        drawn.set_major_locator(locator := dates.AutoDateLocator(maxticks=8))
        drawn.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        drawn.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=axis.whole))


def _points(axes: Any, x: Floats, y: Floats, alone: Mask, color: str, crowd: int) -> None:
    """The more points, the smaller and fainter, so that density shows where they overlap."""
    size = np.interp(math.log10(crowd + 1), [1.3, 2.5, 4.7], [6.5, 4.5, 1.8])
    alpha = np.interp(math.log10(crowd + 1), [1.3, 1.8, 3, 4.7], [0.95, 0.7, 0.5, 0.2])
    style = {"color": color, "mew": 0, "rasterized": crowd > 5000}
    alone = alone & (crowd > 2000)
    kept = ~alone
    if crowd > _MOST_POINTS:  # an even sample, and one point from every spot that holds any
        kept &= np.arange(len(x)) % (crowd // _MOST_POINTS + 1) == 0
        kept[one_per_cell(x, y, 600, 400)] = True
    axes.plot(x[kept], y[kept], "o", ms=size, alpha=alpha, **style)
    axes.plot(x[alone], y[alone], "o", ms=3.2, alpha=0.7, **style)


def _mark(axes: Any, mark: Mark, color: str) -> None:
    match mark:
        case Line(x, y, _, dashed):
            axes.plot(x, y, "--" if dashed else "-", lw=1.8, color=color)
        case Band(x, low, high):
            axes.fill_between(x, low, high, color=color, alpha=0.18, lw=0)
        case Guide(kind, at, label):
            style = {"color": GUIDE, "lw": 1, "ls": "--"}
            if kind == "diagonal":
                start = max(axes.dataLim.x0, axes.dataLim.y0) if axes.has_data() else 0
                axes.axline((start, start), slope=1, **style)
            else:
                (axes.axhline if kind == "horizontal" else axes.axvline)(at, **style)
            if label and kind == "horizontal":
                axes.text(0.01, at, label, transform=axes.get_yaxis_transform(), va="bottom")
            elif label:
                axes.text(at, 1, f" {label}", transform=axes.get_xaxis_transform(), va="top")
        case Ranges(at, low, high, horizontal, thick) if thick:
            edge = {"edgecolor": "white", "linewidth": 0.5 * (len(at) < 150)}
            (axes.barh if horizontal else axes.bar)(
                at, np.subtract(high, low), thick, low, color=color, **edge
            )
        case Ranges(at, low, high, horizontal):
            some = (np.asarray(part)[:: 1 + len(at) // _MOST_RANGES] for part in (at, low, high))
            weight = 1.8 if horizontal else 1.2 if len(at) <= 30 else 0.6
            (axes.hlines if horizontal else axes.vlines)(*some, color=color, lw=weight)
        case Box(at, (least, low, middle, high, most), thick):
            axes.hlines([at, at], [least, high], [low, most], color=color, lw=1.2)
            axes.barh(at, high - low, thick, low, color=color + "44", edgecolor=color)
            axes.vlines(middle, at - thick / 2, at + thick / 2, color=color, lw=2.2)
            axes.use_sticky_edges = False
        case Tiles(values):
            shown = axes.imshow(values, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
            axes.grid(False)
            axes.figure.colorbar(shown, label="Correlation")
            for (row, column), value in np.ndenumerate(values) if len(values) <= 14 else ():
                ink = "white" if abs(value) > 0.6 else INK
                axes.text(column, row, f"{value:.2f}", ha="center", va="center", size=8, color=ink)
