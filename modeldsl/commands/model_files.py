"""The forms of save and load that take a model."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from modeldsl.binding.data_requests import Load
from modeldsl.binding.save_requests import Save
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.errors import ScriptError, pointing_at
from modeldsl.core.results import Block, Code, Facts, Heading, Paragraph, Result
from modeldsl.export.stored.files import model_bytes, model_from
from modeldsl.export.stored.storing import note_what_it_tells, stored
from modeldsl.io.writing import check_free, real, write_atomically
from modeldsl.models.model import Model
from modeldsl.models.stored_model import StoredModel
from modeldsl.models.summaries import model_row
from modeldsl.syntax.printing import written_name


def save_model(request: Save, workspace: Workspace) -> Result:
    model, path = workspace.any_model(request.table), workspace.output(request.to)
    statements, suffix = workspace.statements_behind(model), path.suffix.lower()
    with pointing_at(request.to.span):
        check_free(path, request.replace)
        if suffix == ".model":
            kept = stored(model, statements) if isinstance(model, Model) else model
            assert isinstance(kept, StoredModel)
            content = model_bytes(kept)
            note_what_it_tells(model, workspace.notes)
        else:
            from modeldsl.export.scorers import scorer_source

            content = scorer_source(model.predictor, suffix, "\n".join(statements)).encode()
        write_atomically(path, content, request.replace)
    return Result(view=lambda: [Paragraph(f"Saved {model.name} to {request.to.text}.")])


def load_model(request: Load, workspace: Workspace) -> Result:
    word = request.path
    with pointing_at(word.span):
        if "://" in word.text:
            raise ScriptError("A model is loaded from a file.", "Download it first.")
        if not (path := workspace.path(word)).is_file():
            others = [each.name for each in path.parent.glob("*.model")]
            hint = phrasing.did_you_mean(path.name, others) or "Check the path."
            raise ScriptError(f"There is no file called {word.text}.", hint)
        workspace.inputs.add(real(path))
        model = model_from(path.read_bytes(), word.text, request.name)
    workspace.adopt(model)

    def view() -> Iterator[Block]:
        rows, needs = phrasing.count(model.context.n, "row"), model.predictor.inputs.raw
        yield Heading(f"{model.name}: {model.headline}")
        yield Paragraph(f"A {model.family.kind} model of {rows} of {model.training.name}, made by:")
        yield Code("\n".join(map(phrasing.printable, "\n".join(model.statements).splitlines())))
        if needs:
            yield Facts({"Needs:": phrasing.listing(map(written_name, needs), 30)})

    return Result({"model": pd.DataFrame([model_row(model)])}, view)
