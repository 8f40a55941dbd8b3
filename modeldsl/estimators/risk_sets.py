"""Sums over the rows still at risk at each event, with Efron's rule for tied times.

The rows are sorted from the last time to the first, with the events last among equal times. An
event's risk set is then a prefix, so every sum is a running total. Of d tied events, the k-th
(from 0) counts the share 1 - k/d of each. Values have the rows, or the events, on their last axis.
"""

from __future__ import annotations

import numpy as np

from modeldsl.core.columns import Floats


class RiskSets:
    def __init__(self, y: Floats) -> None:
        """`y` has a row's time, and 1 if it ended in the event."""
        times, is_event = y.T
        self.order = np.lexsort((is_event, -times))
        places = np.flatnonzero(is_event[self.order])
        self.events = self.order[places]  # their rows, from the last to the first
        self.times = times[self.events]
        self._first_tied = np.searchsorted(-self.times, -self.times, "left")
        self._tied = np.searchsorted(-self.times, -self.times, "right") - self._first_tied
        # The prefixes without an event's ties, and with them.
        self.outlasting = places[self._first_tied]
        self._at_risk = self.outlasting + self._tied
        self._share_gone = (places - self.outlasting) / self._tied
        ranks = np.argsort(self.order)
        self._first_counted = [
            np.searchsorted(e, ranks, "right") for e in (self._at_risk, self.outlasting)
        ]

    def totals(self, values: Floats) -> Floats:
        """For each event, the sum over its risk set."""
        running = _running(values[..., self.order])
        with_ties, without = running[..., self._at_risk], running[..., self.outlasting]
        return with_ties + self._share_gone * (without - with_ties)

    def spread(self, values: Floats) -> Floats:
        """For each row, the sum over the events that it was at risk of: the reverse of `totals`."""
        shares = 1 - self._share_gone, self._share_gone
        whole, tied = (
            _running((values * share)[..., ::-1])[..., len(self.events) - first]
            for share, first in zip(shares, self._first_counted)
        )
        return whole + tied

    def averaged_over_ties(self, values: Floats) -> Floats:
        running = _running(values)
        sums = running[..., self._first_tied + self._tied] - running[..., self._first_tied]
        return sums / self._tied

    def kaplan_meier(self) -> tuple[Floats, Floats]:
        """The distinct times of the events, rising, and the share that survives each."""
        times, places = np.unique(self.times, return_index=True)
        return times, np.cumprod(1 - self._tied[places] / self._at_risk[places])

    def risks(self, eta: Floats) -> Floats:
        return np.exp(eta - eta.max(axis=-1, keepdims=True))

    def unit_deviance(self, eta: Floats) -> Floats:
        risks, each = self.risks(eta), np.zeros_like(eta)
        each[..., self.events] = 2 * np.log(self.totals(risks) / risks[..., self.events])
        return each

    def expected_events(self, eta: Floats) -> Floats:
        risks = self.risks(eta)
        return risks * self.spread(1 / self.totals(risks))


def _running(values: Floats) -> Floats:
    """Running totals, from an empty one."""
    totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=totals[..., 1:])
    return totals
