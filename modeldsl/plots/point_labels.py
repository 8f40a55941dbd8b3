"""Names for the points that stand out."""

from __future__ import annotations

import numpy as np

from modeldsl.core.columns import Column, Floats, Positions
from modeldsl.core.figures import Labels
from modeldsl.data.dataset import Dataset

_NAMED = 3


def row_names(data: Dataset) -> Column:
    """As the file named its rows, or else their numbers."""
    return data.labels or Column(data.rows.astype(float))


def largest(sizes: Floats, most: int) -> Positions:
    """Largest first, leaving out gaps."""
    known = np.flatnonzero(np.isfinite(sizes))
    if len(known) > most:
        known = known[np.argpartition(-sizes[known], most)[:most]]
    return known[np.argsort(-sizes[known], kind="stable")]


def remoteness(*sides: Floats) -> Floats:
    """How far each point is from the cloud, given its slant: Mahalanobis's distance, squared."""
    centred = np.column_stack([(side - side.mean()) / (np.ptp(side) or 1) for side in sides])
    return np.sum(centred @ np.linalg.pinv(centred.T @ centred) * centred, axis=1)


def labels_at(x: Floats, y: Floats, names: Column, rows: Positions) -> Labels:
    is_whole = names.kind == "number" and not (names.values[rows] % 1).any()
    text_at = names.text_at if is_whole else names.shown_at
    return Labels(x[rows], y[rows], [text_at(row) for row in rows])


def outliers(x: Floats, y: Floats, names: Column, sizes: Floats) -> Labels:
    return labels_at(x, y, names, largest(np.abs(sizes), _NAMED))
