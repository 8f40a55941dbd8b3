"""A script as a scikit-learn estimator. It sees X's columns, and the target as `y`."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from modeldsl.binding.model_requests import MakesModel
from modeldsl.binding.request import REQUESTS
from modeldsl.core import phrasing
from modeldsl.core.columns import Floats, Mask
from modeldsl.core.errors import InternalError, ScriptError
from modeldsl.core.quiet import quietly
from modeldsl.core.results import Block, Note, Notes, Picture, Result, Table
from modeldsl.data.names import folded
from modeldsl.io.frames import frame_grid
from modeldsl.io.grid import Options
from modeldsl.io.tables import to_dataset
from modeldsl.models.model import Model
from modeldsl.models.prediction import predict_prepared
from modeldsl.session import Session
from modeldsl.syntax.parser import normalized, parse

TARGET, WEIGHTS = "y", "sample_weight"
_BLOCK = 1 << 20  # cells of the design that `predict` builds at once, to bound its memory
_SAME = 1e-9  # the relative difference between y and a response that has been transformed back


class EstimatorError(ScriptError, ValueError):
    """scikit-learn expects a ValueError of data or settings that cannot be fitted."""


class ScriptWarning(UserWarning):
    """A warning that the script, or a prediction, would show at the prompt."""


class _ScriptEstimator(BaseEstimator):
    def __init__(
        self,
        script: str = "fit y ~ .",
        params: Mapping[str, object] | None = None,
        unseen: str | None = None,
    ) -> None:
        self.script, self.params, self.unseen = script, params, unseen

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = self.params if deep and isinstance(self.params, Mapping) else {}
        return super().get_params(deep) | {f"params__{name}": v for name, v in own.items()}

    def set_params(self, **settings: Any) -> Self:
        """`params__k` sets the script's `param k`."""
        named = [name for name in settings if name.startswith("params__")]
        own = {name.removeprefix("params__"): settings.pop(name) for name in named}
        super().set_params(**settings)
        if own:
            self.params = {**(self.params or {}), **own}
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Run the script. `sample_weight` becomes the `weights` of each model that it makes."""
        self._check_settings(y)
        table, script = self._checked(X, reset=True), self.script
        if len(table) < 2:
            raise ValueError("A model cannot be fitted to 1 sample.")
        plain = [f"x{place}" for place in range(table.shape[1])]
        names = _beside_the_target(list(getattr(self, "feature_names_in_", plain)))
        columns = _frame(table, dict(enumerate(names)))
        check_consistent_length(columns, y, sample_weight)
        weights = None if sample_weight is None else _weights(sample_weight)
        columns[TARGET] = target = self._target(y, slice(None) if weights is None else weights != 0)
        with _as_value_errors():
            if weights is not None:
                columns[WEIGHTS], script = weights, _weighted(script)
            session = Session()
            session.add("data", columns, copy=True)
            data = session.workspace.data
            results = session.run(script, params=self.params)
            model = _last_model(session, data.origin, weights is not None)
            with quietly():
                self._check_response(model, target[model.frame.rows.rows - 1])
                # X is raw by construction, so there is no need to guess whether it has had a step.
                inputs = replace(model.predictor.inputs, recodings=())
        # `predict` reads only these. A name that loading tidied is kept, in case it is one.
        unused = set(data.columns) - set(inputs.raw) - {step.target for step in inputs.steps}
        self._read = {at: name for at, name in enumerate(names) if name not in unused or not at}
        self.predictor_, self.results_ = replace(model.predictor, inputs=inputs), results
        self.formula_, self.terms_ = str(model.stands_for), model.stands_for.term_names
        _pass_on(note for result in results for note in result.notes)
        return self

    @property
    def coefficients_(self) -> pd.DataFrame:
        """The table of the statement that made the model."""
        for tables in (result.tables for result in reversed(self.results_)):
            names = tables["model"].get("name", ()) if "model" in tables else ()
            if list(names) == [self.predictor_.name] and "coefficients" in tables:
                return tables["coefficients"]
        raise AttributeError("No statement of the script shows the model's coefficients.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "results_" in state:
            state["results_"] = list(map(_without_rows, state["results_"]))
        return state

    def _check_settings(self, y: Any) -> None:
        self.__dict__.pop("predictor_", None)  # a fit that fails must not leave the old model
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        if not isinstance(self.script, str):
            raise TypeError(f"`script` is a script's text, not a {type(self.script).__name__}.")
        if self.unseen not in (None, "commonest"):
            raise ValueError(f'`unseen` is None or "commonest", not {self.unseen!r}.')

    def _checked(self, X: Any, reset: bool) -> Any:
        """A DataFrame as it is, and anything else as an array."""
        table = X
        if not isinstance(X, pd.DataFrame) or X.empty:
            # A list that mixes numbers and text would otherwise become all text.
            kind = object if isinstance(X, list | tuple) else None
            table = check_array(X, dtype=kind, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return table

    def _means(self, X: Any) -> Floats:
        """NaN for a row that gets no prediction."""
        check_is_fitted(self)
        columns = _frame(self._checked(X, reset=False), self._read)
        model, notes = self.predictor_, Notes()
        with _as_value_errors(), quietly():
            data = to_dataset(frame_grid(columns), "X", Options(**model.inputs.conventions), notes)
            data = model.inputs.apply(data, notes)
            count = math.ceil(len(data) * model.design.width / _BLOCK)
            blocks = map(data.take, np.array_split(np.arange(len(data)), max(count, 1)))
            as_commonest = self.unseen == "commonest"
            means = [predict_prepared(model, rows, notes, as_commonest).values for rows in blocks]
        _pass_on(notes)
        return np.concatenate(means)

    def _target(self, y: Any, counted: Mask | slice) -> Any:
        raise NotImplementedError

    def _check_response(self, model: Model, target: Any) -> None:
        raise NotImplementedError


class Regressor(RegressorMixin, _ScriptEstimator):
    """Predicts a number with the last model that a script makes.

    `params` override the script's `param`s. With `unseen="commonest"`, a level that training never
    had is read as its commonest. Once fitted it has `terms_`, `formula_`, `coefficients_`, and in
    `results_` a result for each statement.
    """

    def predict(self, X: Any) -> Floats:
        """On the scale of y, even after `fit log(y) ~ ...`."""
        means = self._means(X)
        return self.predictor_.response.original(means)

    def _target(self, y: Any, counted: Mask | slice) -> Floats:
        return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=float, input_name="y")

    def _check_response(self, model: Model, target: Floats) -> None:
        if model.family.levels:
            message = f"The last model, {model.name}, predicts a category."
            raise ScriptError(message, "Use `modeldsl.Classifier`.")
        # Judged on the distinct values, and by a majority, so that a script may cap a few.
        firsts, response = np.unique(target, return_index=True)[1], model.frame.y
        back = model.response.original(response[firsts])
        if back.ndim > 1 or np.isclose(back, target[firsts], _SAME, 0).mean() <= 0.5:
            raise ScriptError(
                f"The response `{model.response.name}` is not on the scale of the target, and "
                "cannot be turned back into it.",
                "Model `y`, or in a linear model its log, log2, log10, log1p or sqrt. For another "
                "scale, use scikit-learn's `TransformedTargetRegressor`.",
            )


class Classifier(ClassifierMixin, _ScriptEstimator):
    """Predicts a class with the last model that a script makes. The script sees y as a category.

    Its settings and attributes are those of `Regressor`, with `classes_`.
    """

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`."""
        means, labels = self._means(X), self.predictor_.family.labels
        chances = np.column_stack([1 - means, means]) if means.ndim == 1 else means
        # A class whose rows the script left out has no chance.
        places = [[*labels, label].index(label) for label in self._labels]
        return np.column_stack([chances, 0 * chances[:, 0]])[:, places]

    def predict(self, X: Any) -> Any:
        """The likeliest class, or NaN for a row that gets no prediction."""
        chances = self.predict_proba(X)
        likeliest, is_known = self.classes_[chances.argmax(axis=1)], ~np.isnan(chances[:, 0])
        return likeliest if is_known.all() else pd.Series(likeliest).where(is_known).to_numpy()

    @property
    def _labels(self) -> list[str]:
        return list(map(_label, self.classes_.tolist()))

    def _target(self, y: Any, counted: Mask | slice) -> pd.Categorical:
        kind, values = getattr(y, "dtype", None), column_or_1d(y, warn=True)
        if pd.isna(values).any():
            raise ValueError("Input y contains NaN. Leave out the rows that have no class.")
        check_classification_targets(values)
        codes, self.classes_ = pd.factorize(values, sort=True)
        if not np.ptp(codes[counted]):
            raise ValueError("y has only one class, so there is nothing to tell apart.")
        target = pd.Categorical.from_codes(codes, self._labels)
        if not isinstance(kind, pd.CategoricalDtype):
            return target
        levels = self.classes_[np.argsort(kind.categories.get_indexer(self.classes_))]
        return target.reorder_categories(list(map(_label, levels.tolist())), kind.ordered)

    def _check_response(self, model: Model, target: pd.Categorical) -> None:
        labels = np.array(model.family.labels, object)
        is_of_classes = len(labels) and set(labels) <= set(self._labels)
        if not is_of_classes or (labels[model.frame.y.astype(int)] == target).mean() <= 0.5:
            raise ScriptError(
                f"The last model, {model.name}, does not predict the classes of the target, which "
                f"are {phrasing.listing(self._labels)}.",
                "Write `y ~ ...`, and recode the target before passing it.",
            )


def _frame(table: Any, names: Mapping[int, str]) -> pd.DataFrame:
    """The columns at these places, under the names that the script sees, and with no index."""
    places = slice(None) if len(names) == table.shape[1] else list(names)
    if isinstance(table, pd.DataFrame):
        frame = table.iloc[:, places].reset_index(drop=True)
        frame.columns = list(names.values())
    else:
        frame = pd.DataFrame(table[:, places], columns=list(names.values()), copy=False)
    return frame.infer_objects()


def _label(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return phrasing.exact(value) if isinstance(value, float) else str(value)


def _beside_the_target(names: list[str]) -> list[str]:
    """A column of X that is called `y` or `sample_weight` becomes `X_y` or `X_sample_weight`."""
    taken = set(map(folded, names))

    def moved(name: str) -> str:
        return moved(f"X_{name}") if folded(name) in taken else name

    return [moved(name) if name.strip() in (TARGET, WEIGHTS) else name for name in names]


def _weights(sample_weight: Any) -> Floats:
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name=WEIGHTS)
    if weights.ndim > 1 or not weights.any():
        raise ValueError("`sample_weight` needs one weight for each row, and not all of them zero.")
    return weights


def _weighted(script: str) -> str:
    """The script with a `weights` clause on each statement that makes a model and has none."""
    script = normalized(script)
    for statement in reversed(parse(script)):
        has_weights = any(clause.rule == "weights" for clause in statement.clauses)
        if issubclass(REQUESTS[statement.rule], MakesModel) and not has_weights:
            end = statement.span.end
            script = f"{script[:end]} weights {WEIGHTS}{script[end:]}"
    return script


def _last_model(session: Session, origin: object, is_weighted: bool) -> Model:
    model = session.workspace.current_model
    if not isinstance(model, Model) or model.data.origin != origin:
        hint = "End it with a statement such as `fit y ~ .`, and do not `load` other data first."
        raise ScriptError("The script makes no model of X and y.", hint)
    if TARGET in model.predictor.inputs.raw:
        hint = "A column of X that was called `y` is `X_y` in the script."
        raise ScriptError(f"The terms of {model.name} are made from the target, `y`.", hint)
    weights = model.predictor.weights
    if is_weighted and not (weights and WEIGHTS in weights.raw):
        raise ScriptError(
            f"{model.name} does not use `{WEIGHTS}`, as it has weights of its own.",
            f"Leave one out, or multiply them in the script, where `{WEIGHTS}` is a column.",
        )
    return model


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except InternalError:
        raise
    except ScriptError as error:
        raise EstimatorError(error.message, error.hint, error.span) from None


def _pass_on(notes: Iterable[Note]) -> None:
    for text in dict.fromkeys(note.text for note in notes if note.level == "warning"):
        warnings.warn(text, ScriptWarning, stacklevel=3)


def _without_rows(result: Result) -> Result:
    """Figures go too, as most have a point for each row."""

    def shows_rows(block: Block) -> bool:
        is_of_rows = isinstance(block, Table) and (block.is_data or "row" in block.frame)
        return is_of_rows or isinstance(block, Picture)

    def view() -> list[Block]:
        return [block for block in result.view() if not shows_rows(block)]

    tables = {name: table for name, table in result.tables.items() if "row" not in table}
    return replace(result, tables=tables, view=view, figure=None)
