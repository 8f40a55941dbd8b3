"""Cuts points and lines down to what is inside a frame."""

from __future__ import annotations

import numpy as np

from modeldsl.core.columns import Floats

_SLACK = 1e-9  # of the frame's size, so that what lies on its edge is inside


def within(points: Floats, frame: Floats, joined: bool) -> list[Floats]:
    """The runs of `points` (points, 2) inside `frame` (2, 2), which has each side's limits."""
    low, high = (frame + _SLACK * np.diff(frame) * [-1, 1]).T
    inside = ((low <= points) & (points <= high)).all(axis=1)
    if inside.all() or not joined or len(points) < 2:
        return [points[inside]] if inside.any() else []
    # Liang and Barsky's method: the share of each piece at which it enters, and leaves.
    starts, steps = points[:-1], np.diff(points, axis=0)
    with np.errstate(all="ignore"):
        crossings = np.sort([(low - starts) / steps, (high - starts) / steps], axis=0)
    enters, leaves = crossings[0].max(axis=1).clip(min=0), crossings[1].min(axis=1).clip(max=1)
    return [
        (starts[piece] + np.outer([enters[piece], leaves[piece]], steps[piece])).clip(low, high)
        for piece in np.flatnonzero(enters <= leaves)
    ]
