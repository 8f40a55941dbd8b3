"""plot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from modeldsl.binding import script_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.scopes import with_later_columns
from modeldsl.commands.scoring import held_out_part, scored_on
from modeldsl.commands.workspace import Workspace
from modeldsl.core import phrasing
from modeldsl.core.columns import Column
from modeldsl.core.errors import ScriptError, pointing_at
from modeldsl.core.figures import Figure
from modeldsl.core.results import Notes, Paragraph, Picture, Result
from modeldsl.data.dataset import Dataset
from modeldsl.data.names import find_column
from modeldsl.io.writing import write_atomically
from modeldsl.models import scoring
from modeldsl.models.metrics import Scored
from modeldsl.models.model import Model
from modeldsl.models.row_figures import with_row_figures
from modeldsl.plots import framing, of_data, of_judgements, of_pairs, of_residuals
from modeldsl.plots.curves import LEVEL
from modeldsl.plots.of_effects import effects_plot
from modeldsl.plots.pair_kinds import Layers
from modeldsl.plots.point_labels import row_names
from modeldsl.plots.variables import Variable
from modeldsl.syntax import expression_nodes as ex

_RESIDUALS = ("residual", "residuals", "std_residual")


@command(
    requests.Plot,
    Help(
        "plot",
        "Draw the last result, the current model, or columns of the data.",
        "plot [to PATH]\n"
        "plot Y ~ X [color COLUMN] [facet COLUMN[, COLUMN]] [line [MODEL, ...]]\n"
        "     [smooth] [band] [jitter] [label COLUMN]\n"
        "plot COLUMN, ... [binwidth W]\n"
        "plot residuals | calibration | roc | effects [COLUMNS] | added [COLUMNS]",
        "Alone, it draws what came last: residual plots after `fit`, the path after a search, "
        "predicted against observed after `evaluate`. `line` adds a model's predictions, `smooth` "
        "a trend, and `band` their 95% intervals. The current model's `fitted`, `residual`, "
        "`leverage` and `cooks` serve as columns. Any plot takes `title`, `xlabel` and `ylabel` "
        "with text, `xlim A, B` and `ylim A, B`; and `to PATH`, which writes a .png, .svg or .pdf "
        "over any that is there.",
        "fit tip ~ bill\nplot\nplot tip ~ bill color meal line band\nplot residual ~ party jitter",
    ),
)
def plot(request: requests.Plot, workspace: Workspace) -> Result:
    figure = _framed(_figure(request, workspace), request, workspace.notes)
    if not (to := request.to):
        return Result(view=lambda: [Picture(figure)])
    from modeldsl.render.images import image

    workspace.stop_if_warned()
    path = workspace.output(to)
    with pointing_at(to.span):
        write_atomically(path, image(figure, path.suffix[1:].lower()), replace=True)
    return Result(view=lambda: [Picture(figure, saved=True), Paragraph(f"Drew {to.text}.")])


def _framed(figure: Figure, request: requests.Plot, notes: Notes) -> Figure:
    framed = replace(figure, title=request.title or figure.title)
    sides: dict[framing.Side, tuple[str | None, Sequence[ex.Word]]] = {
        "x": (request.xlabel, request.xlim),
        "y": (request.ylabel, request.ylim),
    }
    for side, (label, limits) in sides.items():
        framed = framed if label is None else framing.with_label(framed, side, label)
        framed = framing.with_limits(framed, side, limits) if limits else framed
    if hidden := framing.point_count(figure) - framing.point_count(framed):
        notes.say(f"Not drawn: {phrasing.count(hidden, 'point')} outside the limits.")
    return framed


def _figure(request: requests.Plot, workspace: Workspace) -> Figure:
    if request.picture:
        return _of_model(request, workspace)
    if request.pair or request.variables:
        return _of_columns(request, workspace)
    last = workspace.last
    if not last or not last.figure:
        raise ScriptError(
            f"`{last.statement}` has no picture." if last else "There is nothing to draw yet.",
            "Name columns, as in `plot y ~ x`, or use `plot` right after a statement such as "
            "`fit`, `summary`, `step` or `evaluate`.",
        )
    return last.figure()


def _of_model(request: requests.Plot, workspace: Workspace) -> Figure:
    model = workspace.model()
    if request.picture == "residuals":
        return of_residuals.residual_plots(model)
    if request.picture == "added":
        model = with_later_columns(model, workspace, *request.columns)
        columns = list(dict.fromkeys(map(model.data.resolve, request.columns)))
        return of_residuals.added_variable_plots(model, columns)
    if request.picture == "effects":
        return effects_plot(model, list(map(model.data.resolve, request.columns)), LEVEL)
    if request.picture == "roc" and not model.family.labels:
        raise ScriptError(
            f"A ROC curve is for the chances of outcomes, and {model.name} is a "
            f"{model.family.kind} model.",
            "`plot calibration` sets its predictions against what was observed.",
        )
    scored, rows = _scored(model, workspace)
    title = f"{model.name} on {rows}"
    if request.picture == "roc":
        return of_judgements.roc_plot(scored, title)
    return of_judgements.calibration_plot(scored, model.response.name, title)


def _scored(model: Model, workspace: Workspace) -> tuple[Scored, str]:
    """The rows that `evaluate` would score, and what to call them."""
    how = scoring.Scoring()
    if (data := held_out_part(model, workspace)) is None:
        scored = how.of_own_rows(model.frame, model.fit.predictor).take(~model.frame.imputed)
        return scored, "its training rows"
    return scored_on(model, data, how, workspace)[0], data.name


def _of_columns(request: requests.Plot, workspace: Workspace) -> Figure:
    words = [word for word in (request.color, *request.facet, request.label) if word]
    named = ex.names_in(*request.pair, *request.variables) + [word.text for word in words]
    data, notes = with_row_figures(workspace.data, workspace.current_model, named), workspace.notes

    def variable(node: ex.Node) -> Variable:
        return Variable.of(
            ex.Name(node.text, span=node.span) if isinstance(node, ex.Word) else node, data, notes
        )

    if request.variables:
        return of_data.distribution(list(map(variable, request.variables)), request.binwidth, notes)
    y, x = map(variable, request.pair)
    layers = Layers(
        list(map(workspace.model, request.lines)),
        request.smooth,
        request.band,
        request.jitter,
        _point_names(request.label, data) if request.label else None,
        zero=y.label in _RESIDUALS and y.label not in workspace.data.columns,
    )
    color = variable(request.color) if request.color else None
    return of_pairs.relation(data, y, x, color, list(map(variable, request.facet)), layers, notes)


def _point_names(word: ex.Word, data: Dataset) -> Column:
    if word.means("row") and not find_column(word.text, data.columns, word.span):
        return row_names(data)
    return data.columns[data.resolve(word)]
