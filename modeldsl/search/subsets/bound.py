"""A lower bound on what dropping columns costs, far stronger than "it cannot help".

The RSS at coefficients β is rss + (β - b)'G(β - b). Split G into a diagonal Δ and a remainder M
that is still positive semi-definite. M's part lies above its tangent at any point e, and what is
left separates by column. With g = Me, dropping any set of columns leaves an RSS of at least

    rss - e·g - Σ g²/Δ  +  the sum over that set of (Δb - g)²/Δ

So the bound for d columns sums the d smallest. Any e is valid, and a poor one costs only time. A
good one comes from a few proximal-gradient steps on the perspective relaxation (the idea is from
Hazimeh, Mazumder and Saab, "Sparse Regression at Scale"). Δ ⪯ G holds exactly when 1/Δ ⪰ V, so Δ is
kept as its inverse, a `cover` of V. Every function here works on a batch of nodes.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.linalg.arrays import (
    apply_each,
    diagonals_of,
    row_squares,
)

_GRADIENT_STEPS = 8
_MIXING_STEPS = 6


def tight_cover(inverse: Floats, relaxed: Floats, price: Floats) -> Floats:
    """A cover that is tightest on the columns that the relaxation uses.

    The cover of least weighted trace is the dual of a max-cut relaxation, and a few rounds of
    power iteration give its shape. Scaling by the largest eigenvalue then makes any shape valid.
    """
    variances = diagonals_of(inverse)
    use = relaxed**2 / variances / (price[:, None] + 1e-300)
    scale = np.sqrt(np.clip(use + 0.03, 0, 0.5) / variances)
    weighted = inverse * scale[:, :, None] * scale[:, None, :]
    directions = weighted @ np.random.default_rng(0).normal(size=(inverse.shape[1], 8))
    for _ in range(_MIXING_STEPS):
        shape = np.sqrt(row_squares(directions))
        directions = weighted @ (directions / shape[:, :, None])
    shape = np.sqrt(row_squares(directions))
    root = np.sqrt(shape)
    largest = np.linalg.eigvalsh(weighted / root[:, :, None] / root[:, None, :])[:, -1:]
    return (1 + 1e-9) * largest * shape / scale**2


def improved_guess(
    gram: Floats,
    slopes: Floats,
    cover: Floats,
    guess: Floats,
    price: Floats,
    term_mean: Callable[[Floats], Floats],
) -> Floats:
    """Move e towards the relaxation's minimum, at `price` in RSS for each column kept."""
    delta, root = 1 / cover, 1 / np.sqrt(cover)
    stiffness = np.maximum(apply_each(np.abs(gram), 1 / root) * root - delta, 1e-3 * delta)
    threshold = np.sqrt(price)[:, None] * delta / stiffness
    shrink = stiffness / (stiffness + delta)
    ahead = guess
    for step in range(_GRADIENT_STEPS):
        target = slopes + ahead
        target -= (apply_each(gram, ahead) - delta * target) / stiffness
        size = np.sqrt(term_mean(target * target * delta)) + 1e-300
        moved = target * np.clip(1 - threshold / size, 0, shrink) - slopes
        ahead, guess = moved + (step + 1) / (step + 3) * (moved - guess), moved
    return guess


def costs(gram: Floats, slopes: Floats, cover: Floats, guess: Floats) -> tuple[Floats, Floats]:
    """The rise in RSS that applies to every set, and each column's addition to it."""
    tangent = apply_each(gram, guess) - guess / cover
    base = -np.einsum("mi,mi->m", tangent, guess + tangent * cover)
    return base, np.square(slopes - tangent * cover) / cover
