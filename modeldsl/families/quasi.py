"""Poisson and binomial means, with a dispersion that the data decides.

They have no likelihood, so searches take that of the plain family over the dispersion.
"""

from __future__ import annotations

from dataclasses import dataclass

from modeldsl.core.columns import Floats
from modeldsl.families.binomial import Binomial
from modeldsl.families.family import Fault
from modeldsl.families.poisson import Poisson

_CRITERIA = ("qaic", "qaicc", "cv", "p")


@dataclass(frozen=True)
class QuasiPoisson(Poisson):
    name = "quasipoisson"
    summary = "For counts that vary more than Poisson's: its estimates, with wider errors."
    example = "fit party ~ meal family quasipoisson"
    measure = "counts, up to a dispersion"
    criteria = _CRITERIA
    tests = ("reset",)
    estimates_dispersion = True

    def fault(self, name: str, y: Floats, weights: Floats | None) -> Fault:
        hint = "A quasi-Poisson model needs values of 0 or more."
        return Fault((y < 0) | (y > 1e150), "is not a count or an amount", hint)

    @property
    def kind(self) -> str:
        return self._with_link_named("quasi-Poisson")

    def overdispersed(self, y: Floats) -> str:
        return ""


@dataclass(frozen=True)
class QuasiBinomial(Binomial):
    name = "quasibinomial"
    summary = "For shares that vary more than their trials allow, or that have no trials."
    example = "fit tip_percentage ~ bill family quasibinomial"
    measure = "successes, up to a dispersion"
    criteria = _CRITERIA
    tests = ("reset",)
    estimates_dispersion = True

    def fault(self, name: str, y: Floats, weights: Floats | None) -> Fault:
        hint = "Divide a count by its trials, and give those as `weights`."
        return Fault((y < 0) | (y > 1), "is not a share from 0 to 1", hint)

    @property
    def kind(self) -> str:
        return self._with_link_named("quasi-binomial")

    def overdispersed(self, y: Floats) -> str:
        return ""
