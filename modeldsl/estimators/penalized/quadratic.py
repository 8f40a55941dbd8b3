"""Minimises β'Gβ/2 - c'β + λ(mix |β|₁ + (1 - mix) |β|₂²/2), for cross-products G.

scikit-learn's coordinate descent finds the coefficients that are not zero, and certifies the answer
by its duality gap. On collinear columns it crawls, so between rounds those coefficients jump
straight to their joint optimum. Along a path they are mostly the same ones as at the last λ, and
then a jump is all it takes.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from modeldsl.core.columns import Floats

_MOST_ROUNDS = 200
_FEW_COLUMNS = 64  # a jump then costs less than a call of scikit-learn


class Quadratic:
    def __init__(self, gram: Floats, mix: float) -> None:
        self.gram, self.mix = np.ascontiguousarray(gram), mix

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        values, vectors = np.linalg.eigh(self.gram)
        real = values > 1e-13 * values.max(initial=0)
        return values[real], vectors[:, real]

    def minimum(
        self, pull: Floats, total: float, strength: float, start: Floats, tolerance: float
    ) -> Floats:
        """`pull` is c, and `total` the response's sum of squares, which scales the tolerance."""
        if not strength * self.mix or not len(pull):  # ridge has a closed form
            values, vectors = self._spectrum
            return vectors @ (pull @ vectors / (values + strength))
        slopes = start.copy()
        if len(pull) <= _FEW_COLUMNS:
            slopes = self._jump(slopes, pull, strength)
            if self._tilt(slopes, pull, strength) <= tolerance * total**0.5:
                return slopes
        return self._descend(slopes, pull, total, strength, tolerance)

    def _tilt(self, slopes: Floats, pull: Floats, strength: float) -> float:
        """The steepest way down along one coefficient. At the minimum there is none."""
        gradient = pull - self.gram @ slopes - strength * (1 - self.mix) * slopes
        held = strength * self.mix
        return (np.abs(gradient - held * np.sign(slopes)) - held * (slopes == 0)).max()

    def _descend(
        self, slopes: Floats, pull: Floats, total: float, strength: float, tolerance: float
    ) -> Floats:
        from sklearn import config_context
        from sklearn.linear_model import enet_path

        for _ in range(_MOST_ROUNDS):
            sweeps = 5 + np.count_nonzero(slopes) // 20  # about the cost of one jump
            with config_context(skip_parameter_validation=True):
                # Given cross-products, it reads only the shape of X and the norm of y.
                _, path, _, (used,) = enet_path(
                    np.zeros((1, len(pull))),
                    np.array([np.sqrt(total)]),
                    l1_ratio=self.mix,
                    alphas=np.array([strength]),
                    precompute=self.gram,
                    Xy=pull,
                    coef_init=slopes,
                    check_input=False,
                    return_n_iter=True,
                    tol=tolerance,
                    max_iter=sweeps,
                )
            before, slopes = slopes, path[:, 0]
            if used < sweeps:
                break
            slopes = self._jump(slopes, pull, strength)
            moved = slopes - before
            if moved @ self.gram @ moved < tolerance**2 * total:  # only rounding is left
                break
        return slopes

    def _jump(self, slopes: Floats, pull: Floats, strength: float) -> Floats:
        """Newton's step with the signs held. A slope that reaches zero on the way stays there."""
        while len(active := np.flatnonzero(slopes)):
            own, now = self.gram[active[:, None], active], slopes[active]
            own.flat[:: len(active) + 1] += strength * (1 - self.mix)
            gradient = pull[active] - own @ now - strength * self.mix * np.sign(now)
            own.flat[:: len(active) + 1] *= 1 + 1e-11  # duplicate columns can both be active
            _, step, failed = lapack.dposv(own, gradient)
            if failed:
                break
            room = np.where(step * now < 0, -now / step, np.inf)
            slopes[active] += min(room.min(), 1) * step
            if room.min() > 1:
                break
            slopes[active[room.argmin()]] = 0
        return slopes
