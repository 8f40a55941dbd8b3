"""What every family tells the rest of the product.

A model's *parameters* are a coefficient for each column and equation, column by column, and then
any ancillary ones, such as thresholds. Its *predictor* for a row is all that the row's prediction
needs: one number on the link's scale, or one for each level but the first.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from modeldsl.core import phrasing
from modeldsl.core.columns import Floats, Mask
from modeldsl.core.errors import ScriptError
from modeldsl.families.links import CLOGLOG, LOGIT, PROBIT, Link

if TYPE_CHECKING:
    from modeldsl.estimators.fit import Estimator
    from modeldsl.estimators.likelihood import Likelihood


class Fault(NamedTuple):
    """Responses that a family cannot take."""

    rows: Mask
    what: str  # "which is not a count"
    hint: str


class Ratio(NamedTuple):
    """What exp(coefficient) is."""

    column: str  # "odds_ratio"
    of: tuple[str, ...]  # for each equation, what it multiplies: "odds that y = 1"

    @property
    def label(self) -> str:
        return self.column.replace("_", " ")


class ErrorNames(NamedTuple):
    """What tables call its deviance, a change in it, its mean, and the score of `by cv`."""

    total: str = "Deviance"
    change: str = "Change"
    mean: str = "deviance"
    held_out: str = "deviance"


@dataclass(frozen=True)
class Family:
    name: ClassVar[str]
    summary: ClassVar[str]  # for help and completion
    example: ClassVar[str]  # on the example data `tips`
    links: ClassVar[tuple[Link, ...]]
    metrics: ClassVar[tuple[str, ...]]  # its defaults
    other_metrics: ClassVar[tuple[str, ...]] = ()
    compared_by: ClassVar[tuple[str, ...]] = ("rmse", "r2")  # on test rows
    # What its likelihood is a chance or density of. AIC compares families that agree in this.
    measure: ClassVar[str]
    criteria: ClassVar[tuple[str, ...]] = ("aic", "bic", "aicc", "extractaic", "cv", "p")
    error_names: ClassVar[ErrorNames] = ErrorNames()
    tests: ClassVar[tuple[str, ...]] = ()  # those that `diagnose` runs

    intervals: ClassVar[tuple[str, ...]] = ("confidence",)  # of `predict`, its default first

    is_default: ClassVar[bool] = False  # a response of numbers gets it unasked
    has_threshold: ClassVar[bool] = False  # a chance above which it predicts the event
    is_linear: ClassVar[bool] = False  # least squares fits it
    # Its response may be rescaled, logged or raised to a power, and then be put back.
    response_has_free_scale: ClassVar[bool] = False
    estimates_dispersion: ClassVar[bool] = False  # so its tests are t and F
    has_leverage: ClassVar[bool] = False
    reports_intercept: ClassVar[bool] = True  # or else thresholds or a baseline stand for it
    rows_are_independent_terms: ClassVar[bool] = True  # of the deviance
    weights_are_trials: ClassVar[bool] = False
    no_weights: ClassVar[str] = ""  # why it takes none
    no_offset: ClassVar[str] = ""

    link: Link
    levels: tuple[str, ...] = ()  # of a response that is a category

    # ---- Choosing it ----

    def with_link(self, link: Link) -> Family:
        if link not in self.links:
            hint = f"Its links are {phrasing.listing(each.name for each in self.links)}."
            hint += " For yes or no, add `family binomial`." * (link in (LOGIT, PROBIT, CLOGLOG))
            raise ScriptError(f"The {self.name} family has no {link.name} link.", hint)
        return replace(self, link=link)

    def for_numbers(self, name: str, values: Floats) -> Self:
        """The family for a response that holds these numbers."""
        return self

    def for_levels(self, name: str, levels: tuple[str, ...]) -> Self:
        raise ScriptError(
            f"The response `{name}` is a category, and {self.a_model} needs numbers.",
            f'Leave out `family`, or make it a number: `number({name} == "{levels[-1]}")`.',
        )

    def fault(self, name: str, y: Floats, weights: Floats | None) -> Fault:
        return Fault(np.abs(y) > 1e150, "is too large to square", "Rescale it with `let`.")

    def lacking(self, y: Floats) -> str | None:
        """What these training rows would need for a fit, if anything."""
        return None

    # ---- Fitting it ----

    @property
    def estimator(self) -> Estimator:
        from modeldsl.estimators.maximum_likelihood import MaximumLikelihood

        return MaximumLikelihood()

    @property
    def likelihood(self) -> type[Likelihood]:
        raise NotImplementedError

    @property
    def equations(self) -> int:
        return 1

    @property
    def ancillaries(self) -> int:
        return 0

    @property
    def is_canonical(self) -> bool:
        """Whether the score is y less its mean, and the information its variance."""
        return False

    def coefficient_count(self, rank: Any) -> Any:
        """The degrees of freedom that a design of this rank uses up."""
        return rank * self.equations + self.ancillaries

    def parameter_count(self, rank: Any) -> Any:
        """The k of AIC."""
        return self.coefficient_count(rank) + self.estimates_dispersion

    def sample_size(self, y: Floats, weights: Floats | None) -> float:
        """The n of BIC."""
        return len(y)

    def target(self, y: Floats) -> Floats:
        """One number for each row's response."""
        return y

    def predictor(self, eta: Floats, ancillary: Floats) -> Floats:
        return eta

    def mean(self, predictor: Floats) -> Floats:
        return self.link.inverse(predictor)

    def short_of_certain(self, predictor: Floats) -> Floats:
        """A held-out predictor, kept where one confident mistake cannot outweigh all else."""
        return predictor

    # These three are for the families that have leverage.

    def variance(self, mean: Floats) -> Floats:
        raise NotImplementedError

    def pearson_residuals(self, y: Floats, eta: Floats, weights: Floats | None) -> Floats:
        raise NotImplementedError

    def information(self, eta: Floats) -> Floats:
        raise NotImplementedError

    def impossible(self, means: Floats) -> Mask:
        """The rows whose predicted mean is outside its range."""
        return np.zeros(len(means), bool)

    def unit_deviance(self, y: Floats, predictor: Floats) -> Floats:
        raise NotImplementedError

    def deviance(self, y: Floats, predictor: Floats, weights: Floats | None) -> Any:
        each = self.unit_deviance(y, predictor)
        return each.sum(axis=-1) if weights is None else each @ weights

    def loglik_constant(self, y: Floats, weights: Floats | None) -> float:
        """The part of the log-likelihood that is the same for every model of these rows."""
        return 0.0

    def loglik(self, deviance: Any, rows: int, total_weight: float) -> Any:
        """The rest of it."""
        return -deviance / 2

    def extract_aic(self, deviance: Any, rank: Any, rows: int) -> Any:
        """What R's extractAIC gives, if that is not the AIC."""
        return None

    def held_out_score(self, mean_deviance: Floats) -> Floats:
        """What `by cv` shows."""
        return mean_deviance

    def sandwich_df(self, df: int) -> float:
        """For tests by robust or clustered errors. As in R's coeftest, they are mostly normal."""
        return np.inf

    def cluster_correction(self, rows: int, df_residual: int) -> float:
        """R's vcovCL allows for the coefficients only in a linear model."""
        return 1.0

    # ---- Reporting it ----

    @property
    def kind(self) -> str:
        """Such as "logistic"."""
        raise NotImplementedError

    @property
    def a_model(self) -> str:
        return phrasing.with_article(f"{self.kind} model")

    @property
    def labels(self) -> tuple[str, ...]:
        """The outcomes, if it predicts their chances."""
        return self.levels

    @property
    def equation_names(self) -> tuple[str, ...]:
        """Where it has an equation for each of several outcomes."""
        return ()

    @property
    def thresholds(self) -> list[str]:
        return []

    @property
    def figures(self) -> dict[str, float]:
        """What it adds to the table `model`."""
        return {}

    def shares(self, y: Floats) -> Floats:
        """(rows, outcomes): how much of each row had each outcome."""
        return (y[:, None] == np.arange(len(self.labels))).astype(float)

    def log_chances(self, predictor: Floats) -> Floats:
        """(rows, outcomes)."""
        raise NotImplementedError

    def classes(self, predictor: Floats, threshold: float) -> Any:
        """Each row's predicted outcome."""
        return self.log_chances(predictor).argmax(axis=-1)

    def residuals(self, y: Floats, predictor: Floats, weights: Floats) -> Floats:
        """Deviance residuals."""
        sizes = np.sqrt(np.maximum(weights * self.unit_deviance(y, predictor), 0))
        return self.direction(y, predictor) * sizes

    def direction(self, y: Floats, predictor: Floats) -> Floats:
        """The sign of each residual."""
        return np.sign(y - self.mean(predictor))

    def survival(self, predictor: Floats, time: float) -> Floats:
        raise ScriptError(
            f"`time` does not apply to {self.a_model}.",
            "It is for a Cox model, whose response is `survival(time, event)`.",
        )

    def predicted(self, name: str) -> str:
        """What a prediction is of."""
        return name

    def introduction(self, name: str) -> str:
        """What a reader must know to read the coefficients, if anything."""
        return ""

    def ratio(self, name: str, has_offset: bool) -> Ratio | None:
        return None

    def scale(self, name: str) -> str:
        """What a coefficient adds to, where it is no ratio."""
        return f"{self.link.name} of the mean {name}"

    def level(self, name: str, mean: float) -> str:
        """One prediction in words."""
        return f"an average {name} of {phrasing.number(mean, 3)}"

    @property
    def certainty(self) -> str:
        """What separation foretells."""
        return "the outcome"

    def doubt_about_weights(self, y: Floats, weights: Floats) -> str:
        """If its likelihood counts these weights as cases where that would mislead: how."""
        return ""

    def rows_are_cells(self, y: Floats, weights: Floats | None) -> bool:
        """Whether the rows seem to count the cases of a table, an outcome to a row."""
        if weights is None or not self.labels or (y % 1).any():
            return False
        return bool(weights.mean() > 2 and not (weights % 1).any())

    def overdispersed(self, y: Floats) -> str:
        """If it takes the dispersion to be 1, and these rows can belie that: what to turn to."""
        return ""
