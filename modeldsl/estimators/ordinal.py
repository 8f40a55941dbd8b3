"""The likelihood of a cumulative link model."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.estimators.likelihood import Likelihood, fit_weighted

if TYPE_CHECKING:
    from modeldsl.families.ordinal import Ordinal

_BEYOND = 1e4  # as good as an infinite threshold, and gives no NaN


@dataclass(frozen=True, eq=False)
class OrdinalLikelihood(Likelihood):
    family: Ordinal

    @cached_property
    def _sides(self) -> tuple[Floats, Floats]:
        """(rows, ancillaries): which one is in each row's lower threshold, and in its upper."""
        shares = self.family.shares(self.y)
        return shares[:, 2:], shares[:, 1:-1]

    def _cuts(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Each row's lower and upper threshold, less η."""
        slopes, ancillary = np.split(parameters, [self.x.shape[1]], axis=-1)
        eta = slopes @ self.x.T + (0 if self.offset is None else self.offset)
        low, high = (ancillary @ side.T - eta for side in self._sides)
        low[..., self.y == 0] = -_BEYOND
        high[..., self.y == self.family.ancillaries + 1] = _BEYOND
        return low, high

    def row_losses(self, parameters: Floats) -> Floats:
        return -2 * self.family.log_between(*self._cuts(parameters))

    def deviance(self, parameters: Floats) -> Any:
        return self.weighted(self.row_losses(parameters)).sum(axis=-1)

    def _chances(self, low: Floats, high: Floats) -> Floats:
        chances = self.family.link.inverse(high) - self.family.link.inverse(low)
        if (tiny := chances < 1e-4).any():  # the difference has cancelled
            chances[tiny] = np.exp(self.family.log_between(low[tiny], high[tiny]))
        return np.maximum(chances, 1e-300)

    def _scores(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Each row's slope in its lower cut and in its upper."""
        low, high = self._cuts(parameters)
        per_chance = self.weighted(1 / self._chances(low, high))
        return -self.family.link.slope(low) * per_chance, self.family.link.slope(high) * per_chance

    def gradient(self, parameters: Floats) -> Floats:
        (low, high), (below, above) = self._scores(parameters), self._sides
        return np.concatenate([-(low + high) @ self.x, low @ below + high @ above], axis=-1)

    def _directions(self) -> list[Floats]:
        """(rows, parameters): how each row's lower and upper cut move."""
        return [np.column_stack([-self.x, side]) for side in self._sides]

    def row_scores(self, parameters: Floats) -> Floats:
        low, high = (d.T * s for d, s in zip(self._directions(), self._scores(parameters)))
        return (low + high).T

    def information(self, parameters: Floats) -> Floats:
        cuts, scores = self._cuts(parameters), self.row_scores(parameters)
        per_chance = self.weighted(1 / self._chances(*cuts))
        low, high = (
            (direction.T * (self.family.link.bend(cut) * per_chance)) @ direction
            for direction, cut in zip(self._directions(), cuts)
        )
        return (scores.T / self.prior_weights) @ scores + low - high

    def start(self) -> Floats:
        """The thresholds that give each level its share of the rows."""
        shares = np.average(self.family.shares(self.y), 0, self.weights)
        thresholds = self.family.link(shares.cumsum()[:-1])
        offset = 0 if self.offset is None else self.offset.mean()
        slopes = np.eye(1, self.x.shape[1])[0] * (-thresholds[0] - offset) / self.x[0, 0]
        return np.append(slopes, thresholds[1:] - thresholds[0])

    def drift(self, parameters: Floats, step: Floats) -> Floats:
        cuts = zip(self._cuts(parameters), self._cuts(parameters + step))
        moves = [(after - before) * self.family.link.tail_rate(before) for before, after in cuts]
        return np.abs(moves).max(axis=0)

    def backend(self, design: Any, y: Any) -> Any:
        """`design` has no intercept."""
        from scipy.stats import gumbel_l
        from statsmodels.miscmodels.ordinal_model import OrderedModel

        link = self.family.link.name
        return OrderedModel(y, design, self.offset, gumbel_l if link == "cloglog" else link)

    def results(self, design: Any, y: Any, coefficients: Floats, ancillary: Floats) -> Any:
        start = [*coefficients[1:, 0], -coefficients[0, 0], *np.log(np.diff(ancillary, prepend=0))]
        return self.backend(design.iloc[:, 1:], y).fit(np.array(start), "newton", 3, disp=False)

    def _fit_backend(self, start: Floats, is_warm: bool) -> tuple[Floats, Floats]:
        """statsmodels has slopes, the first threshold, and the logs of the gaps between them."""
        width, constant = self.x.shape[1], self.x[0, 0]
        gaps = np.diff(start[width:], prepend=0)
        theirs = np.concatenate([start[1:width], [-constant * start[0]], np.log(gaps)])
        model = self.backend(self.x[:, 1:] if width > 1 else None, self.y)
        found, covariance = fit_weighted(model, self.prior_weights, theirs)
        gaps, jacobian = np.exp(found[width:]), np.zeros((self.size, self.size))
        jacobian[0, width - 1] = -1 / constant
        jacobian[1:width, : width - 1] = np.eye(width - 1)
        jacobian[width:, width:] = np.tri(len(gaps)) * gaps
        ours = np.append(jacobian[:width] @ found, gaps.cumsum())
        return ours, jacobian @ covariance @ jacobian.T
