"""The kinds of response, a file each. A new one needs a line in this table."""

from __future__ import annotations

from modeldsl.families.binomial import Binomial
from modeldsl.families.cox import Cox
from modeldsl.families.family import Family
from modeldsl.families.gamma import Gamma
from modeldsl.families.gaussian import Linear
from modeldsl.families.multinomial import Multinomial
from modeldsl.families.negbin import NegativeBinomial
from modeldsl.families.ordinal import Ordinal
from modeldsl.families.poisson import Poisson
from modeldsl.families.quasi import QuasiBinomial, QuasiPoisson

_ALL: list[Family] = [
    Linear(),
    Binomial(),
    Poisson(),
    Gamma(),
    QuasiPoisson(),
    QuasiBinomial(),
    NegativeBinomial(),
    Multinomial(),
    Ordinal(),
    Cox(),
]
FAMILIES = {family.name: family for family in _ALL}
