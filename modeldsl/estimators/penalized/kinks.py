"""A linear lasso's whole path on a few columns, followed from one kink to the next.

Between kinks the path is straight, and a few columns have far fewer kinks than the grid has λ.
"""

from __future__ import annotations

import numpy as np

from modeldsl.core.columns import Floats

MOST_COLUMNS = 120
_LEAST_PIVOT = 1e-9  # a column with less of its variance left adds nothing to those that are in


def lasso_fits(gram: Floats, pull: Floats, strengths: Floats, tolerance: float) -> Floats | None:
    """The slopes at each falling λ, or None if rounding kept any of them from being the minimum."""
    size = len(pull)
    # Swept on the columns that are in, it gives `level + λ rate`: their slopes, the others' pulls.
    table = np.column_stack([gram, pull])
    signs, is_out, left = np.zeros(size + 1), np.ones(size), table.diagonal()
    kinks, lines = [], []
    for _ in range(8 * size + 1):
        level, rate = table[:, -1].copy(), table @ signs
        lines.append((level, rate, signs[:-1].copy()))
        can_turn = (left > _LEAST_PIVOT) | (level * signs[:-1] < 0)
        turns = np.where(can_turn, level / (np.sign(level) * is_out - rate), 0)
        place = turns.argmax()
        if not turns[place] > strengths[-1]:
            break
        kinks.append(turns[place])
        row, way = table[place].copy(), 1 if is_out[place] else -1
        scaled = row / row[place]
        table -= row[:-1, None] * scaled
        table[place], table[:, place] = way * scaled, way * scaled[:-1]
        table[place, place] = -1 / row[place]
        signs[place], is_out[place] = np.sign(level[place]) * is_out[place], way < 0
    passed = (np.array(kinks) > strengths[:, None]).sum(axis=1)
    levels, rates, ways = np.array(lines)[passed].transpose(1, 0, 2)
    slopes = np.where(ways, levels + strengths[:, None] * rates, 0)
    tilt = np.abs(pull - slopes @ gram - strengths[:, None] * np.sign(slopes))
    return slopes if (tilt - strengths[:, None] * (slopes == 0) <= tolerance).all() else None
