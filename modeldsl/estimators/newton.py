"""Newton's method on any likelihood: for one model alone, or for many together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from modeldsl.core.columns import Floats, Positions
from modeldsl.linalg.arrays import apply_each, diagonals_of

if TYPE_CHECKING:
    from modeldsl.estimators.likelihood import Likelihood

_PRECISION = 1e-11  # the share of the deviance that a further step could still remove
_NEAR_ENOUGH = 1e-6  # the same, where rounding hides any further gain
_MOST_STEPS = 100
_MOST_SHARED_STEPS = 20
_MOST_POLISHING_STEPS = 12
_MOST_INFLATION = 1e8  # of a variance, past which a shared Hessian is no guide


class Solution(NamedTuple):
    parameters: Floats
    deviance: float
    converged: bool
    last_step: Floats


def solve(likelihood: Likelihood, start: Floats | None, ceiling: float) -> Solution:
    """A `start` whose deviance is not under `ceiling` is no help."""
    if not likelihood.size:
        deviance = float(likelihood.deviance(np.zeros(0)))
        return Solution(np.zeros(0), deviance, np.isfinite(deviance), np.zeros(0))
    if start is not None and likelihood.deviance(start) < ceiling:
        solution = _descend(likelihood, start)
        if solution.converged:  # a separated fit can be too far out to come back from
            return solution
    return _descend(likelihood, likelihood.start())


def assessed(likelihood: Likelihood, parameters: Floats) -> Solution:
    """Estimates from elsewhere, as a solution."""
    deviance, (step, gain) = float(likelihood.deviance(parameters)), _step(likelihood, parameters)
    converged = gain < _NEAR_ENOUGH * (deviance + likelihood.least_deviance)
    return Solution(parameters, deviance, converged, step)


def _step(likelihood: Likelihood, parameters: Floats) -> tuple[Floats, float]:
    """Newton's step, and the deviance that it should remove."""
    factor = likelihood.inverse_factor(parameters)
    half = likelihood.gradient(parameters) @ factor
    return factor @ half, float(half @ half)


def _descend(likelihood: Likelihood, parameters: Floats) -> Solution:
    deviance = likelihood.deviance(parameters)
    for _ in range(_MOST_STEPS):
        step, gain = _step(likelihood, parameters)
        if gain <= _PRECISION * (deviance + likelihood.least_deviance):
            solution = Solution(parameters + step, max(deviance - gain, 0.0), True, step)
            return solution if likelihood.is_information_exact else _polished(likelihood, solution)
        for _ in range(60):
            if (after := likelihood.deviance(parameters + step)) < deviance:
                break
            step = step / 2
        else:
            return assessed(likelihood, parameters)
        parameters, deviance = parameters + step, after
    return Solution(parameters, deviance, False, step)


def _polished(likelihood: Likelihood, solution: Solution) -> Solution:
    """Fisher scoring settles the deviance long before the estimates, so it goes on a little."""
    parameters, last_gain = solution.parameters, np.inf
    for _ in range(_MOST_POLISHING_STEPS):
        step, gain = _step(likelihood, parameters)
        if not _PRECISION**2 * solution.deviance < gain < last_gain / 4:
            break
        parameters, last_gain = parameters + step, gain
    is_valid = np.isfinite(likelihood.deviance(parameters))
    return (
        solution._replace(parameters=parameters)
        if is_valid
        else solution._replace(parameters=solution.parameters - solution.last_step)
    )


def solve_together(
    likelihood: Likelihood, models: Sequence[Sequence[int]], near: Floats, ceiling: float
) -> tuple[Floats, Floats]:
    """The parameters and deviances of models that each have some of the columns.

    All start from the fit `near` and share its Hessian, so a round for all of them is two
    matrix products. BFGS updates bend each model's copy towards its own curvature. One that
    is ill-conditioned or still moving at the end gets Newton steps of its own.
    """
    count, size = len(models), likelihood.size
    owned = [likelihood.places(model) for model in models]
    places = np.full((count, max(1, *map(len, owned))), size)  # `size` is a padding place
    for row, its_places in zip(places, owned):
        row[: len(its_places)] = its_places
    hessian = np.pad(likelihood.information(near), (0, 1))
    own = hessian[places[:, :, None], places[:, None, :]]
    diagonals = diagonals_of(own)
    diagonals += 1e-13 * diagonals + (diagonals == 0)
    inverses = np.linalg.inv(own)
    sound = (np.abs(diagonals_of(inverses)) * diagonals).max(axis=1) < _MOST_INFLATION

    def spread(values: Floats, which: Positions) -> Floats:
        full = np.zeros((len(which), size + 1))
        np.put_along_axis(full, places[which], values, axis=1)
        return full[:, :size]

    def gradients(values: Floats, which: Positions) -> Floats:
        full = np.pad(likelihood.gradient(spread(values, which)), [(0, 0), (0, 1)])
        return np.take_along_axis(full, places[which], axis=1)

    target = np.append(hessian[:size, :size] @ near + likelihood.gradient(near), 0)
    starts = apply_each(inverses, target[places])
    values, solved = starts.copy(), np.zeros(count, bool)
    active = np.flatnonzero(sound)
    inverses, slopes = inverses[active], gradients(values[active], active)
    tolerance = _PRECISION * (likelihood.deviance(near) + likelihood.least_deviance)
    for _ in range(_MOST_SHARED_STEPS):
        steps = apply_each(inverses, slopes)
        gains = np.einsum("mi,mi->m", steps, slopes)
        values[active] += steps
        solved[active[np.abs(gains) <= tolerance]] = True
        going = (gains > tolerance) & (gains < 10 * ceiling)
        if not going.any():
            break
        active, steps, before = active[going], steps[going], slopes[going]
        slopes = gradients(values[active], active)
        inverses = _bfgs(inverses[going], steps, before - slopes)

    parameters = spread(np.where(solved[:, None], values, 0), np.arange(count))
    deviances = likelihood.deviance(parameters)
    solved &= (deviances < ceiling) & ~likelihood.needs_own_solve(parameters)
    for place in np.flatnonzero(~solved).tolist():
        start = starts[place, : len(owned[place])]
        solution = likelihood.on(models[place]).solve(start, ceiling)
        parameters[place, owned[place]] = solution.parameters
        deviances[place] = solution.deviance if solution.converged else np.nan
    return parameters, deviances


def _bfgs(inverses: Floats, steps: Floats, changes: Floats) -> Floats:
    turned = apply_each(inverses, changes)
    overlap = np.einsum("mi,mi->m", steps, changes)[:, None]
    stretch = 1 + np.einsum("mi,mi->m", changes, turned)[:, None] / overlap
    half = steps[:, :, None] * ((stretch * steps / 2 - turned) / overlap)[:, None, :]
    return inverses + half + half.transpose(0, 2, 1)
