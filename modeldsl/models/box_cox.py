"""The power of the response that suits a linear model best, by Box and Cox's profile likelihood."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.models.model import Model

FURTHEST = 5.0  # power, either way


@dataclass(frozen=True, eq=False)
class BoxCox:
    best: float
    low: float  # NaN where the interval goes past the furthest power
    high: float
    cutoff: float  # the log-likelihood at its ends
    powers: Floats
    logliks: Floats


def box_cox(model: Model, level: float) -> BoxCox:
    _check(model)
    problem, roots = model.frame.problem(), np.sqrt(model.prior_weights)
    assert model.fit.unscaled_factor is not None
    units = (problem.x @ model.fit.unscaled_factor) * roots[:, None]
    # Over their geometric mean, the responses give residuals on one scale at every power.
    logs = np.log(problem.y)
    centre = logs.mean()
    constant = roots - units @ (roots @ units)  # what is left of it in a model with no intercept

    def loglik(power: float) -> float:
        z = roots * special.boxcox(np.exp(logs - centre), power)
        left = z - units @ (z @ units)
        if not model.is_centred:
            left -= constant * special.boxcox(np.exp(-centre), power)
        return float(model.context.loglik(left @ left) - len(z) * centre)

    coarse = np.linspace(-FURTHEST, FURTHEST, 41)
    near = coarse[np.nanargmax([loglik(power) for power in coarse])]
    bounds = max(near - 0.25, -FURTHEST), min(near + 0.25, FURTHEST)
    best = optimize.minimize_scalar(lambda p: -loglik(p), bounds=bounds, options={"xatol": 1e-9}).x
    cutoff = loglik(best) - special.chdtri(1, 1 - level) / 2
    low, high = (
        optimize.brentq(lambda p: loglik(p) - cutoff, best, end) if loglik(end) < cutoff else np.nan
        for end in (-FURTHEST, FURTHEST)
    )
    powers = np.arange(10 * np.floor(np.fmin(-2, low)), 10 * np.ceil(np.fmax(2, high)) + 1) / 10
    powers = np.union1d(powers, best)
    return BoxCox(float(best), low, high, cutoff, powers, np.array([loglik(p) for p in powers]))


def _check(model: Model) -> None:
    model.require_errors("`boxcox`")
    name = model.response.name
    if not model.family.response_has_free_scale:
        message = f"`boxcox` does not apply to {model.family.a_model}."
        raise ScriptError(message, "It picks a power of the response for a linear one.")
    if model.formula.offsets or model.fit.is_perfect:
        why = "its offset is on one scale only" if model.formula.offsets else "it fits perfectly"
        raise ScriptError(f"`boxcox` does not apply to {model.name}: {why}.", "Fit another model.")
    if (bad := model.frame.y <= 0).any():
        raise ScriptError(
            f"`{name}` is not above 0 in {phrasing.rows(model.frame.rows.rows[bad])}, so it has "
            "no powers.",
            f"Fit a response that is, such as `I({name} + 1)`.",
        )
