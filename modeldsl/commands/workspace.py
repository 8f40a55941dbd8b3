"""What a statement can see and change. The session keeps a changed copy only on success."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from modeldsl.binding.names import NO_DATA, Kind, Names
from modeldsl.binding.request import Request
from modeldsl.core.errors import ScriptError, Span, pointing_at
from modeldsl.core.results import Notes, Result
from modeldsl.data.dataset import Dataset
from modeldsl.io.grid import Options
from modeldsl.io.loading import files_of, load, locate
from modeldsl.io.writing import check_not_input, real
from modeldsl.models.model import Model
from modeldsl.syntax.expression_nodes import Word

MOST_UNDONE = 20
_LARGE_DATA = 10_000_000  # cells; only one earlier version of so much is worth its memory


class Done(NamedTuple):
    """A statement that succeeded, and the paths in it."""

    request: Request
    span: Span
    folder: Path
    paths: list[Word]


class State(NamedTuple):
    """What `undo` puts back."""

    named: dict[str, Dataset | Model]
    current_data: Dataset | None
    current_model: Model | None
    parameters: dict[str, Word]


@dataclass
class Workspace:
    folder: Path
    named: dict[str, Dataset | Model] = field(default_factory=dict)
    current_data: Dataset | None = None
    current_model: Model | None = None
    last: Result | None = None  # the last result with tables
    history: list[Done] = field(default_factory=list)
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
    notes: Notes = field(default_factory=Notes)
    paths: list[Word] = field(default_factory=list)

    def draft(self) -> Workspace:
        return replace(self, named=dict(self.named), notes=Notes(), paths=[])

    @property
    def state(self) -> State:
        return State(self.named, self.current_data, self.current_model, self.parameters)

    def remember(self, before: Workspace, statement: str) -> None:
        """Let `undo` take back the statement that led here, if it changed anything."""
        if self.earlier is before.earlier and self.state != before.state:
            data = before.current_data
            is_large = data is not None and len(data) * len(data.columns) > _LARGE_DATA
            kept = () if is_large else self.earlier[1 - MOST_UNDONE :]
            self.earlier = (*kept, (statement, before.state, before.last))

    def undo(self) -> str:
        """Go back one change, and give the statement that made it."""
        if not self.earlier:
            raise ScriptError(
                "There is nothing more to take back.",
                f"`undo` goes back {MOST_UNDONE} changes, or one for data of over "
                f"{_LARGE_DATA:,} cells.",
            )
        (statement, state, self.last), self.earlier = self.earlier[-1], self.earlier[:-1]
        self.named, self.current_data, self.current_model, self.parameters = state
        return statement

    def stop_if_warned(self) -> None:
        """When strict, a warning is an error."""
        if self.strict and (warnings := [n.text for n in self.notes if n.level == "warning"]):
            raise ScriptError(" ".join(warnings), "With --strict, a warning is an error.")

    @property
    def datasets(self) -> dict[str, Dataset]:
        return {name: item for name, item in self.named.items() if isinstance(item, Dataset)}

    @property
    def models(self) -> dict[str, Model]:
        return {name: item for name, item in self.named.items() if isinstance(item, Model)}

    @property
    def data(self) -> Dataset:
        if self.current_data is None:
            raise ScriptError(*NO_DATA)
        return self.current_data

    @property
    def names(self) -> Names:
        def kind(item: Dataset | Model) -> Kind:
            return "data set" if isinstance(item, Dataset) else "model"

        return Names(
            {name: kind(item) for name, item in self.named.items()},
            {kind(item) for item in (self.current_data, self.current_model) if item is not None},
            dict(self.parameters),
            self.overrides,
            self.current_data.columns if self.current_data else (),
            self.folder,
        )

    def model(self, word: Word | None = None) -> Model:
        self.names.need_model(word)
        model = self.models[word.text] if word else self.current_model
        assert model
        return model

    def keep(self, item: Dataset | Model) -> None:
        """File it under its name."""
        old = self.named.pop(item.name, None)
        self.named[item.name] = item
        if old is None:
            return
        if type(old) is not type(item):
            kind = "data set" if isinstance(old, Dataset) else "model"
            self.notes.say(f"`{item.name}` no longer names the {kind} that it did.")
        elif old is self.current_data or old is self.current_model:
            self.use(item)

    def use(self, item: Dataset | Model) -> None:
        if isinstance(item, Dataset):
            self.current_data = item
        else:
            self.current_model = item

    def adopt(self, item: Dataset | Model) -> None:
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

    def data_for(self, model: Model, word: Word) -> Dataset:
        """What `on` names: a data set, or a file, which is read as the model's own was."""
        if word.text in self.datasets:
            return self.datasets[word.text]
        return replace(self.load(word, Options(**model.data.conventions)), name=word.text)


def _state_of(path: Path) -> Hashable:
    stat = path.stat()
    return stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns
