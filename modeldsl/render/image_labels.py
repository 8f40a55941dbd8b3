"""Draws the marks that depend on where matplotlib's axes end: labels and contours."""

from __future__ import annotations

from typing import Any

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.core.figures import Contour, Labels, Panel, Points, lettering
from modeldsl.render.palette import GUIDE, INK
from modeldsl.render.thinning import one_per_cell

# Where a label may stand: its shift from the point, and its alignment.
_SIDES = (
    ((5, 0), "left", "center"),
    ((-5, 0), "right", "center"),
    ((0, 4), "center", "bottom"),
    ((0, -5), "center", "top"),
    ((3, -4), "left", "top"),
    ((-3, -4), "right", "top"),
)
_ON_THE_CURVE = (((0, 0), "center", "center"),)
_CLEARING = {"color": "white", "pad": 0.5, "alpha": 0.85}


def annotate(axes: Any, panel: Panel) -> None:
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    wanted, named = list[Any](), set()
    for mark in (mark for mark in panel.marks if isinstance(mark, Contour | Labels)):
        points = np.column_stack([mark.x, mark.y])
        shares = axes.transLimits.transform(points)
        inside = np.flatnonzero(((shares >= 0) & (shares <= 1)).all(axis=1)).tolist()
        if isinstance(mark, Labels):
            wanted += [(mark.texts[place], points[place], INK, _SIDES) for place in inside]
            continue
        axes.plot(mark.x, mark.y, ":", lw=1.2, color=GUIDE)
        if inside and mark.label not in named:
            named.add(mark.label)
            wanted.append((mark.label, points[inside[2 * len(inside) // 3]], GUIDE, _ON_THE_CURVE))
    spots, taken = _spots(axes, panel) if wanted else np.zeros((0, 2)), list[Any]()
    for text, point, ink, sides in wanted:
        style = {"textcoords": "offset points", "size": 8, "color": ink, "in_layout": False}
        style |= {"bbox": _CLEARING} if sides is _ON_THE_CURVE else {}
        label = axes.annotate(lettering(text, 24), tuple(point), (0, 0), zorder=4, **style)
        free = []
        for side in sides:
            box = _moved(label, *side)
            is_inside = axes.bbox.padded(4).count_contains(box.corners()) == 4
            if is_inside and not box.count_overlaps(taken):
                free.append((box.padded(2).count_contains(spots), side))
        if free:
            taken.append(_moved(label, *min(free, key=lambda each: each[0])[1]))
        else:
            label.remove()


def _spots(axes: Any, panel: Panel) -> Floats:
    """(points, 2): where the points are drawn. A label should hide as few as it can."""
    clouds = [np.column_stack([m.x, m.y]) for m in panel.marks if isinstance(m, Points)]
    points = np.concatenate([np.zeros((0, 2)), *clouds])
    return axes.transData.transform(points[one_per_cell(points[:, 0], points[:, 1], 120, 80)])


def _moved(label: Any, shift: tuple[int, int], across: str, up: str) -> Any:
    label.set(position=shift, ha=across, va=up)
    return label.get_window_extent()
