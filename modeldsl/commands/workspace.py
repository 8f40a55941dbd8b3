"""What a statement can see and change. The session keeps a changed copy only on success."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from modeldsl.binding.names import NO_DATA, Kind, Names
from modeldsl.binding.request import Request, suffix_of
from modeldsl.core.errors import ScriptError, Span, pointing_at
from modeldsl.core.results import Notes, Result
from modeldsl.data.dataset import Dataset
from modeldsl.io.grid import Options
from modeldsl.io.loading import files_of, load, locate
from modeldsl.io.writing import check_not_input, real
from modeldsl.models.fitted_model import FittedModel
from modeldsl.models.model import Model
from modeldsl.models.row_figures import ROW_FIGURES
from modeldsl.models.stored_model import StoredModel
from modeldsl.syntax.expression_nodes import Word
from modeldsl.syntax.printing import written_text

_WORDS = re.compile(r"`([^`]+)`|([\w.]+)")
_SECRETS = re.compile(r"""(?i)(https?://)(?:[^/\s]*@)?([^?\s"']*)[^\s"']*""")  # a login or a query
MOST_UNDONE = 20
_LARGE_DATA = 10_000_000  # cells; only one earlier version of so much is worth its memory


class Done(NamedTuple):
    """A statement that succeeded, and the paths in it."""

    request: Request
    span: Span
    folder: Path
    paths: list[Word]
    rests_on: tuple[int, ...] = ()  # the places in the history of those that made what it read
    settings: tuple[str, ...] = ()  # the parameters that it used, as `param` statements


class State(NamedTuple):
    """What `undo` puts back."""

    named: dict[str, Dataset | FittedModel]
    current_data: Dataset | None
    chosen_model: FittedModel | None
    parameters: dict[str, Word]
    made_by: dict[Dataset | FittedModel, int]


@dataclass
class Workspace:
    folder: Path
    named: dict[str, Dataset | FittedModel] = field(default_factory=dict)
    current_data: Dataset | None = None
    chosen_model: FittedModel | None = None  # the current one, with or without its rows
    last: Result | None = None  # the last result with tables
    history: list[Done] = field(default_factory=list)
    made_by: dict[Dataset | FittedModel, int] = field(default_factory=dict)  # places in `history`
    strict: bool = False
    parameters: dict[str, Word] = field(default_factory=dict)
    overrides: dict[str, str] = field(default_factory=dict)  # of the parameters' defaults
    # Every file that was loaded or run. It is shared with the drafts, so a failed load counts too.
    inputs: set[Path] = field(default_factory=set)
    # The data that `save data` wrote, by the state in which it left each file.
    saved: dict[Hashable, Dataset] = field(default_factory=dict)
    # Each statement that can be taken back, with the state and the last result before it.
    earlier: tuple[tuple[str, State, Result | None], ...] = ()
    # Of the statement that is running:
    keyword: str = ""
    notes: Notes = field(default_factory=Notes)
    paths: list[Word] = field(default_factory=list)

    def draft(self) -> Workspace:
        return replace(self, named=dict(self.named), notes=Notes(), paths=[])

    @property
    def state(self) -> State:
        return State(
            self.named, self.current_data, self.chosen_model, self.parameters, self.made_by
        )

    def remember(self, before: Workspace, statement: str) -> None:
        """Let `undo` take back the statement that led here, if it changed anything."""
        if self.earlier is before.earlier and self.state != before.state:
            data = before.current_data
            is_large = data is not None and len(data) * len(data.columns) > _LARGE_DATA
            kept = () if is_large else self.earlier[1 - MOST_UNDONE :]
            self.earlier = (*kept, (statement, before.state, before.last))

    def record(self, before: Workspace, request: Request, span: Span) -> None:
        """Add the statement that led here to the history, as the maker of whatever is new."""
        words = {bare or quoted for quoted, bare in _WORDS.findall(span.text)}
        read = [item for name, item in before.named.items() if name in words]
        is_fresh = request.keyword in ("load", "simulate")
        read += [before.current_data] if request.needs_data and before.current_data else []
        reads_model = not request.needs_data or not words.isdisjoint(ROW_FIGURES)
        read += [before.chosen_model] if reads_model and before.chosen_model else []
        rests_on = () if is_fresh else tuple(before.made_by.get(item, -1) for item in read)
        settings = tuple(
            f"param {name} = {written_text(value.text) if value.quoted else value.text}"
            for name, value in self.parameters.items()
            if f"${name}" in span.text
        )
        old, place = set(before._items()), len(self.history)
        new = {item: place for item in self._items() if item not in old}
        known = new | self.made_by  # what `undo` brought back is not new
        self.made_by = {item: known[item] for item in self._items() if item in known}
        self.history.append(Done(request, span, self.folder, self.paths, rests_on, settings))

    def _items(self) -> Iterator[Dataset | FittedModel]:
        yield from self.named.values()
        yield from (item for item in (self.current_data, self.chosen_model) if item is not None)

    def statements_behind(self, model: FittedModel) -> list[str]:
        """Those that made the model, and the data and models that it was made from."""
        if isinstance(model, StoredModel):
            return list(model.statements)
        needed = {self.made_by[model]}
        for place in range(self.made_by[model], -1, -1):
            needed.update(self.history[place].rests_on if place in needed else ())
        chain = [self.history[place] for place in sorted(needed - {-1})]
        settings = dict.fromkeys(line for done in chain for line in done.settings)
        return [_SECRETS.sub(r"\1\2", line) for line in (*settings, *(d.span.text for d in chain))]

    def undo(self) -> str:
        """Go back one change, and give the statement that made it."""
        if not self.earlier:
            raise ScriptError(
                "There is nothing more to take back.",
                f"`undo` goes back {MOST_UNDONE} changes, or one for data of over "
                f"{_LARGE_DATA:,} cells.",
            )
        (statement, state, self.last), self.earlier = self.earlier[-1], self.earlier[:-1]
        self.named, self.current_data, self.chosen_model, self.parameters, self.made_by = state
        return statement

    def stop_if_warned(self) -> None:
        """When strict, a warning is an error."""
        if self.strict and (warnings := [n.text for n in self.notes if n.level == "warning"]):
            raise ScriptError(" ".join(warnings), "With --strict, a warning is an error.")

    @property
    def datasets(self) -> dict[str, Dataset]:
        return {name: item for name, item in self.named.items() if isinstance(item, Dataset)}

    @property
    def all_models(self) -> dict[str, FittedModel]:
        return {name: item for name, item in self.named.items() if isinstance(item, FittedModel)}

    @property
    def current_model(self) -> Model | None:
        """None if it was loaded from a file."""
        return self.chosen_model if isinstance(self.chosen_model, Model) else None

    @property
    def models(self) -> dict[str, Model]:
        """Those that have their training rows."""
        return {name: item for name, item in self.named.items() if isinstance(item, Model)}

    @property
    def data(self) -> Dataset:
        if self.current_data is None:
            raise ScriptError(*NO_DATA)
        return self.current_data

    @property
    def names(self) -> Names:
        def kind(item: Dataset | FittedModel) -> Kind:
            return "data set" if isinstance(item, Dataset) else "model"

        return Names(
            {name: kind(item) for name, item in self.named.items()},
            {kind(item) for item in (self.current_data, self.chosen_model) if item is not None},
            dict(self.parameters),
            self.overrides,
            self.current_data.columns if self.current_data else (),
            self.folder,
            {item.name for item in self._items() if isinstance(item, StoredModel)},
            self.chosen_model.name if self.chosen_model else "",
        )

    def any_model(self, word: Word | None = None) -> FittedModel:
        self.names.need_model(word)
        model = self.all_models[word.text] if word else self.chosen_model
        assert model
        return model

    def model(self, word: Word | None = None) -> Model:
        """With its training rows."""
        model = self.any_model(word)
        self.names.need_training_rows(word, f"`{self.keyword}`")
        assert isinstance(model, Model)
        return model

    def keep(self, item: Dataset | FittedModel) -> None:
        """File it under its name."""
        old = self.named.pop(item.name, None)
        self.named[item.name] = item
        if old is None:
            return
        if isinstance(old, Dataset) != isinstance(item, Dataset):
            kind = "data set" if isinstance(old, Dataset) else "model"
            self.notes.say(f"`{item.name}` no longer names the {kind} that it did.")
        elif old is self.current_data or old is self.chosen_model:
            self.use(item)

    def use(self, item: Dataset | FittedModel) -> None:
        if isinstance(item, Dataset):
            self.current_data = item
        else:
            self.chosen_model = item

    def adopt(self, item: Dataset | FittedModel) -> None:
        self.keep(item)
        self.use(item)

    def revise(self, data: Dataset) -> None:
        """Replace the current data with a changed version of it."""
        if self.named.get(data.name) is self.current_data:
            self.named[data.name] = data
        self.current_data = data

    def path(self, word: Word) -> Path:
        self.paths.append(word)
        return locate(word.text, self.folder)

    def output(self, word: Word) -> Path:
        """A path to write to, which is none that was loaded or run."""
        with pointing_at(word.span):
            check_not_input(path := self.path(word), self.inputs)
        return path

    def load(self, word: Word, options: Options) -> Dataset:
        self.paths.append(word)
        with pointing_at(word.span):
            files = files_of(word.text, self.folder)
            self.inputs.update(map(real, files))
            data = load(word.text, self.folder, options, self.notes)
        saved = self.saved.get(_state_of(files[0])) if len(files) == 1 else None
        return replace(data, saved=saved) if saved and len(saved) == len(data) else data

    def note_saved(self, path: Path, data: Dataset) -> None:
        """So that these rows are known again, with their steps, if the file is loaded."""
        self.saved = {**self.saved, _state_of(path): data}

    def data_for(self, model: FittedModel, word: Word) -> Dataset:
        """What `on` names: a data set, or a file, which is read as the model's own was."""
        if word.text in self.datasets:
            return self.datasets[word.text]
        if suffix_of(word) == ".model":
            hint = f"`load {word.text}` first; `on` names the rows to apply it to."
            raise ScriptError(f"{word.text} is a model, not data.", hint, word.span)
        options = Options(**model.predictor.inputs.conventions)
        return replace(self.load(word, options), name=word.text)


def _state_of(path: Path) -> Hashable:
    stat = path.stat()
    return stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns
