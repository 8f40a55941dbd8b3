"""The part of a .model file that holds the family and the estimates."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

import numpy as np

from modeldsl.core.columns import Floats
from modeldsl.core.errors import ScriptError
from modeldsl.estimators.averaged import AveragedEstimates
from modeldsl.estimators.fit import Estimates
from modeldsl.estimators.separation import Separation
from modeldsl.export.stored.entries import Entry
from modeldsl.families import FAMILIES
from modeldsl.families.family import Family
from modeldsl.families.links import LINKS
from modeldsl.linalg.aliasing import Aliasing


def write_family(family: Family) -> dict[str, Any]:
    settings = {field.name: getattr(family, field.name) for field in fields(family)}
    return {"name": family.name, **settings, "link": family.link.name}


def read_family(entry: Entry) -> tuple[Family, Family]:
    """As it was chosen, and with what it learnt in the fit."""
    family = FAMILIES[entry["name"].among(FAMILIES)]
    family = family.with_link(LINKS[entry["link"].among([link.name for link in family.links])])
    try:
        if entry["levels"].each():
            family = family.for_levels("", entry["levels"].levels(2))
    except ScriptError:
        entry["levels"].require(False, f"levels that the {family.name} family takes")
    entry["levels"].require(family.labels or "accuracy" not in family.metrics, "2 or more levels")
    learnt: dict[str, Any] = {}
    if hasattr(family, "theta"):
        learnt["theta"] = entry["theta"].number()
        entry["theta"].require(learnt["theta"] > 0, "above 0")
    if hasattr(family, "times"):
        times = entry["times"].numbers(None, finite=True)
        entry["times"].require((np.diff(times) >= 0).all(), "rising times")
        learnt["times"] = tuple(times.tolist())
        learnt["hazards"] = tuple(entry["hazards"].numbers(len(times)).tolist())
        entry["times"].require(len(times), "one or more times")
    return family, replace(family, **learnt)


def write_point_estimates(estimates: Estimates) -> dict[str, Any]:
    return {"shift": estimates.shift, "parameters": estimates.parameters}


def read_point_estimates(entry: Entry, family: Family, width: int) -> Estimates:
    parameters = entry["parameters"].numbers(width * family.equations + family.ancillaries)
    shift = entry["shift"].numbers(width + 1, finite=True)
    return Estimates(family, shift, parameters, np.ones(width, bool))


def write_estimates(estimates: Estimates) -> dict[str, Any]:
    separation, members = estimates.separation, None
    if isinstance(estimates, AveragedEstimates):
        members = {"weights": estimates.weights, "departures": estimates.departures}
    return write_point_estimates(estimates) | {
        "estimated": estimates.estimated,
        "covariance_factor": estimates.covariance_factor,
        "df": float(estimates.df),
        "dispersion": estimates.dispersion,
        "aliasing": _write_aliasing(estimates.aliasing),
        "separation": separation and {"aliasing": _write_aliasing(separation.aliasing)},
        "members": members,
    }


def read_estimates(entry: Entry, family: Family, width: int) -> Estimates:
    point = read_point_estimates(entry, family, width)

    def factor(rows: Entry) -> Floats:
        return rows.numbers(len(point.parameters), None)

    def aliasing(of: Entry) -> Aliasing | None:
        return of["aliasing"].maybe(lambda found: _read_aliasing(found, width))

    estimates = replace(
        point,
        estimated=entry["estimated"].flags(width),
        covariance_factor=entry["covariance_factor"].maybe(factor),
        df=entry["df"].number(),
        dispersion=entry["dispersion"].number(),
        aliasing=aliasing(entry),
        separation=entry["separation"].maybe(lambda found: Separation(aliasing(found))),
    )
    if (members := entry["members"]).value is None:
        return estimates
    weights = members["weights"].numbers(None, finite=True)
    members["weights"].require(np.isclose(weights.sum(), 1), "shares that add up to 1")
    departures = members["departures"].numbers(len(weights), len(point.parameters))
    return AveragedEstimates(**vars(estimates), weights=weights, departures=departures)


def _write_aliasing(aliasing: Aliasing | None) -> dict[str, Any] | None:
    names = ("kept", "aliased", "norms", "weights", "least")
    return {name: getattr(aliasing, name) for name in names} if aliasing else None


def _read_aliasing(entry: Entry, width: int) -> Aliasing:
    kept, aliased = entry["kept"].positions(width), entry["aliased"].positions(width)
    norms, weights = (
        entry["norms"].numbers(width),
        entry["weights"].numbers(len(kept), len(aliased)),
    )
    return Aliasing(kept, aliased, norms, weights, entry["least"].number())
