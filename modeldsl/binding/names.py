"""What a script has defined so far."""

from __future__ import annotations

import itertools
import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError
from modeldsl.data.names import folded
from modeldsl.syntax.expression_nodes import Word
from modeldsl.syntax.printing import written_name

Kind = Literal["data set", "model"]

NO_DATA = "There is no data yet.", "Start with `load FILE`, or try `load example tips`."
NO_MODEL = "There is no model yet.", "Make one first, with `fit y ~ x` or `step`."


@dataclass
class Names:
    kinds: dict[str, Kind] = field(default_factory=dict)
    current: set[Kind] = field(default_factory=set)  # the kinds that have a current one
    parameters: dict[str, Word] = field(default_factory=dict)
    overrides: dict[str, str] = field(default_factory=dict)  # of the parameters' defaults
    columns: Collection[str] | None = None  # the current data's; unknown unless the script runs
    folder: Path | None = None  # where paths start, if that is known
    loaded_models: set[str] = field(default_factory=set)  # those without their training rows
    current_model: str = ""
    is_partial: bool = False  # a statement with an error may have defined more

    def define(self, name: str, kind: Kind, is_current: bool = True) -> None:
        self.kinds[name] = kind
        self.loaded_models.discard(name)
        if is_current:
            self.use(name)

    def use(self, name: str) -> None:
        self.current.add(self.kinds[name])
        if self.kinds[name] == "model":
            self.current_model = name

    def of_kind(self, kind: Kind) -> list[str]:
        return [name for name, its_kind in self.kinds.items() if its_kind == kind]

    def unused_model_name(self) -> str:
        return next(f"m{n}" for n in itertools.count(1) if f"m{n}" not in self.kinds)

    def is_column(self, text: str) -> bool:
        return any(folded(name) == folded(text) for name in self.columns or ())

    def need(self, kind: Kind) -> None:
        if kind not in self.current and not self.is_partial:
            raise ScriptError(*(NO_MODEL if kind == "model" else NO_DATA))

    def need_model(self, word: Word | None, metrics: Collection[str] = ()) -> None:
        """None is the current model. `metrics` could have stood in the word's place."""
        if word and word.text not in self.kinds and self.is_column(word.text):
            hint = f"`describe {written_name(word.text)}` summarises it."
            raise ScriptError(f"`{word.text}` is a column, not a model.", hint, word.span)
        self.need("model")
        if not word or self.kinds.get(word.text) == "model" or self.is_partial:
            return
        if word.text in self.kinds:
            hint = f"Data comes after `on`, or is made current by `use {word.text}`."
            raise ScriptError(f"`{word.text}` is a data set, not a model.", hint, word.span)
        kind, kinds = ("model or metric", "choices") if metrics else ("model", "models")
        hint = phrasing.suggestion(word.text, [*self.of_kind("model"), *metrics], kinds)
        raise ScriptError(f"There is no {kind} called `{word.text}`.", hint, word.span)

    def need_training_rows(self, word: Word | None, what: str) -> None:
        name = word.text if word else self.current_model
        if name in self.loaded_models and not self.is_partial:
            raise ScriptError(
                f"{what} needs the training rows, and {name} was loaded from a file, which has "
                "none.",
                f"`load` the data and `fit {written_name(name)}`, or judge it with `evaluate "
                f"{written_name(name)} on DATA`.",
                word.span if word else None,
            )

    def need_data_or_file(self, word: Word | None) -> None:
        if not word or self.kinds.get(word.text) == "data set" or self.is_partial:
            return
        is_path = set(word.text) & set("./\\*")
        if not is_path and self.folder and not os.path.lexists(self.folder / word.text):
            hint = phrasing.suggestion(word.text, self.of_kind("data set"), "data sets")
            hint = "`split test 20%` makes one." if word.text == "test" else hint
            message = f"There is no data set or file called `{word.text}`."
            raise ScriptError(message, hint, word.span)
