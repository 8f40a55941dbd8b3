"""Draws a figure with matplotlib, as PNG, SVG or PDF."""

from __future__ import annotations

import contextlib
import io
import logging
import math
import textwrap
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
from modeldsl.render.palette import palette
from modeldsl.render.thinning import loners, one_per_cell

_INK, _GUIDE = "#222222", "#666666"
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
# Where a label may stand: its shift from the point, and its alignment.
_SIDES = (
    ((5, 0), "left", "center"),
    ((-5, 0), "right", "center"),
    ((0, 4), "center", "bottom"),
    ((0, -5), "center", "top"),
)
_MOST_POINTS = 200_000  # in a panel; past this, more add only time


def image(figure: Figure, kind: str) -> bytes:
    fonts, _ = _fonts_for(figure)
    import matplotlib.style
    from matplotlib.figure import Figure as Canvas
    from matplotlib.patches import Patch

    rows = math.ceil(len(figure.panels) / figure.columns)
    colors = palette(figure)
    crowd = max(sum(len(m.x) for m in p.marks if isinstance(m, Points)) for p in figure.panels)
    style = matplotlib.style.context(
        ["default", {**_STYLE, "font.family": fonts}]
    )  # not the host's
    with style, matplotlib.rc_context({"timezone": "UTC"}), quietly():
        width, height = _size(figure, rows)
        canvas = Canvas((width, height), layout="constrained")
        shared = figure.shares_axes
        grid = canvas.subplots(rows, figure.columns, sharex=shared, sharey=shared, squeeze=False)
        for place, axes in enumerate(grid.flat):
            if place < len(figure.panels):
                is_first = place % figure.columns == 0
                is_lowest = place + figure.columns >= len(figure.panels)
                _panel(axes, figure.panels[place], colors, crowd)
                _frame(axes, figure.panels[place], is_lowest or not shared, is_first or not shared)
            else:
                axes.remove()
        title = textwrap.wrap(
            lettering(figure.title, 1000), int(10 * width), max_lines=2, placeholder=" …"
        )
        canvas.suptitle("\n".join(title), fontsize=12, fontweight="bold", x=0.01, ha="left")
        if named := [(place, name) for place, name in enumerate(figure.legend) if name]:
            patches = [Patch(color=colors[place]) for place, _ in named]
            names = [lettering(name) for _, name in named]
            canvas.legend(
                patches, names, title=lettering(figure.legend_title), loc="outside right center"
            )
        for axes, panel in zip(grid.flat, figure.panels):
            _annotate(axes, panel)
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


def _size(figure: Figure, rows: int) -> tuple[float, float]:
    panel = figure.panels[0]
    names = max(len(p.y.names) for p in figure.panels)
    width = 6.5 if figure.columns == 1 else min(4.3 * figure.columns, 8 + 0.9 * figure.columns)
    height = 4.2 if rows == 1 else min(3.3 * rows, 4 + 1.3 * rows)
    if (names and figure.columns != rows) or (len(figure.panels) == 1 and names):
        boxes = len({mark.color for mark in panel.marks if isinstance(mark, Box)})
        height = min(rows * (1.8 + names * max(0.26, 0.17 * boxes)), 40)
    if any(isinstance(mark, Tiles) for mark in panel.marks):
        width, height = max(5.5, height + 2), max(4.5, height + 1)
    longest = max((len(lettering(name)) for name in panel.y.names), default=0)
    return width + 1.3 * bool(figure.legend) + 0.07 * max(longest - 12, 0), height


def _panel(axes: Any, panel: Panel, colors: list[str], crowd: int) -> None:
    clouds = [mark for mark in panel.marks if isinstance(mark, Points)]
    x, y = (np.concatenate([[], *(getattr(cloud, side) for cloud in clouds)]) for side in "xy")
    alone = iter(
        np.split(loners(x, y) & (crowd > 2000), np.cumsum([len(c.x) for c in clouds], dtype=int))
    )
    for mark in panel.marks:
        place = getattr(mark, "color", None)
        color = _INK if place is None else colors[place]
        if isinstance(mark, Points):
            _points(axes, np.asarray(mark.x), np.asarray(mark.y), next(alone), color, crowd)
        else:
            _mark(axes, mark, color)


def _frame(axes: Any, panel: Panel, labels_x: bool, labels_y: bool) -> None:
    axes.set_title(lettering(panel.title, 60))
    _axis(axes.xaxis, panel.x, labels_x)
    _axis(axes.yaxis, panel.y, labels_y)
    for limits, set_limits in ((panel.x.limits, axes.set_xlim), (panel.y.limits, axes.set_ylim)):
        if limits and (margin := 0.03 * (limits[1] - limits[0])):
            set_limits(limits[0] - margin, limits[1] + margin)
    if panel.y.names:
        axes.set_ylim(len(panel.y.names) - 0.5, -0.5)  # the first name on top, as in a table
    if panel.x.names:
        axes.set_xticks(axes.get_xticks(), axes.get_xticklabels(), rotation=40, ha="right")
    axes.tick_params(labelbottom=labels_x)


def _annotate(axes: Any, panel: Panel) -> None:
    """Draw the marks that depend on where the axes end, once that is settled."""
    if not (marks := [mark for mark in panel.marks if isinstance(mark, Contour | Labels)]):
        return
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    taken: list[Any] = []
    for mark in marks:
        x, y = np.asarray(mark.x, float), np.asarray(mark.y, float)
        shares = axes.transLimits.transform(np.column_stack([x, y]))
        inside = np.flatnonzero(((shares >= 0) & (shares <= 1)).all(axis=1)).tolist()
        if isinstance(mark, Contour):
            axes.plot(x, y, ":", lw=1.2, color=_GUIDE)
            texts = dict.fromkeys(inside[-1:], mark.label)
        else:
            texts = {place: mark.texts[place] for place in inside}
        ink = _GUIDE if isinstance(mark, Contour) else _INK
        for place, text in texts.items():
            _label(axes, lettering(text, 24), (x[place], y[place]), ink, taken)


def _label(axes: Any, text: str, point: tuple[float, float], ink: str, taken: list[Any]) -> None:
    """Write it on the first side of the point that is free, if any is."""
    for shift, across, up in _SIDES:
        style = {"ha": across, "va": up, "size": 8, "color": ink, "in_layout": False}
        label = axes.annotate(text, point, shift, textcoords="offset points", **style)
        box = label.get_window_extent()
        if axes.bbox.padded(8).count_contains(box.corners()) == 4 and not box.count_overlaps(taken):
            taken.append(box)
            return
        label.remove()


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
            style = {"color": _GUIDE, "lw": 1, "ls": "--"}
            if kind == "diagonal":
                start = max(axes.dataLim.x0, axes.dataLim.y0) if axes.has_data() else 0
                axes.axline((start, start), slope=1, **style)
            else:
                (axes.axhline if kind == "horizontal" else axes.axvline)(at, **style)
            if label:
                axes.text(at, 1, f" {label}", transform=axes.get_xaxis_transform(), va="top")
        case Ranges(at, low, high, horizontal, thick) if thick:
            edge = {"edgecolor": "white", "linewidth": 0.5 * (len(at) < 150)}
            (axes.barh if horizontal else axes.bar)(
                at, np.subtract(high, low), thick, low, color=color, **edge
            )
        case Ranges(at, low, high, horizontal):
            (axes.hlines if horizontal else axes.vlines)(
                at, low, high, color=color, lw=1.8 if horizontal else 0.6
            )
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
                ink = "white" if abs(value) > 0.6 else _INK
                axes.text(column, row, f"{value:.2f}", ha="center", va="center", size=8, color=ink)
