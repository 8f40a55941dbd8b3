"""Curves through a scatter plot, with their bands, and the smoother that finds a trend."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.core.figures import Band, Line, Mark
from modeldsl.inference.significance import critical_value

LEVEL = 0.95  # of every band
_PLACES = 100  # at which a trend is found
_FEW_VALUES = 8  # up to so many, each value across gets its own mean
_NARROWEST = 0.08  # of the range across, on each side: less would follow noise in a large cloud
_NO_SPREAD = 1e-10  # of a neighbourhood's squared radius


class Curve(NamedTuple):
    x: Floats
    y: Floats
    low: Floats | None = None
    high: Floats | None = None

    def marks(self, color: int | None, dashed: bool = False) -> list[Mark]:
        line = Line(self.x, self.y, color, dashed)
        if self.low is None or self.high is None:
            return [line]
        return [Band(self.x, self.low, self.high, color), line]


def trend(x: Floats, y: Floats, band: bool = False) -> Curve:
    """LOWESS without reweighting, so that it follows the mean, from one end to the other.

    The band does not assume an even spread: it comes from the residuals near each place.
    """
    finite = np.flatnonzero(np.isfinite(x + y))
    order = finite[np.argsort(x[finite])]
    x, y = x[order], y[order]
    places = np.unique(x)
    if len(places) < 2:
        return Curve(x[:0], y[:0])
    if len(places) > _FEW_VALUES:
        places = np.unique(x[np.searchsorted(x, np.linspace(x[0], x[-1], _PLACES)[:-1])])
        places = np.union1d(places, x[-1:])
        radii = np.array([_radius(x, place) for place in places])
    else:
        radii = np.full(len(places), np.diff(places).min() / 2)
    heights, own = np.empty((2, len(places)))
    for number, (place, radius) in enumerate(zip(places, radii)):
        near, weights = _weights(x, place, radius)
        heights[number] = weights @ y[near]
        own[number] = weights[np.searchsorted(x[near], place)]
    if not band:
        return Curve(places, heights.clip(y.min(), y.max()))
    # A point draws the trend towards itself, so its residual is too small by its own weight.
    left = 1 - np.interp(x, places, own)
    squares = (y - np.interp(x, places, heights)) ** 2 / np.where(left > 1e-9, left, np.nan)
    windows = (_weights(x, place, radius) for place, radius in zip(places, radii))
    errors = np.sqrt([weights**2 @ squares[near] for near, weights in windows])
    reach = critical_value(max(np.sum(left), 1), LEVEL) * errors
    ends = (np.clip(heights + side * reach, y.min(), y.max()) for side in (-1, 1))
    return Curve(places, heights.clip(y.min(), y.max()), *ends)


def neighbours(rows: int) -> int:
    """Two thirds of a small cloud, and an ever smaller share of a large one."""
    return int(min(2 * rows / 3, 12 * math.sqrt(rows)))


def _radius(x: Floats, place: float) -> float:
    count, middle = neighbours(len(x)), int(np.searchsorted(x, place))
    distances = np.abs(x[max(middle - count, 0) : middle + count] - place)
    return max(np.partition(distances, count - 1)[count - 1], _NARROWEST * (x[-1] - x[0]))


def _weights(x: Floats, place: float, radius: float) -> tuple[slice, Floats]:
    """The points near a place, and the weight of each in the height of their line there."""
    near = slice(np.searchsorted(x, place - radius), np.searchsorted(x, place + radius, "right"))
    offsets = (x[near] - place) / radius
    weights = 1 - np.abs(offsets) * offsets**2
    weights *= weights**2
    weights /= weights.sum()
    centre = weights @ offsets
    spread = weights @ (offsets - centre) ** 2
    if spread > _NO_SPREAD:
        weights *= 1 - centre * (offsets - centre) / spread
    return near, weights
