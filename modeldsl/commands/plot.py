"""plot."""

from __future__ import annotations

from dataclasses import replace

from modeldsl.binding import script_requests as requests
from modeldsl.commands.registry import Help, command
from modeldsl.commands.workspace import Workspace
from modeldsl.core.errors import ScriptError, pointing_at
from modeldsl.core.figures import Figure
from modeldsl.core.results import Paragraph, Picture, Result
from modeldsl.io.writing import write_atomically
from modeldsl.plots import of_data, of_pairs
from modeldsl.plots.variables import Variable
from modeldsl.syntax import expression_nodes as ex


@command(
    requests.Plot,
    Help(
        "plot",
        "Draw the last result, or columns of the data.",
        "plot [to PATH]\n"
        "plot Y ~ X [color COLUMN] [facet COLUMN[, COLUMN]] [line [MODEL, ...]] [to PATH]\n"
        "plot COLUMN, ... [binwidth W] [to PATH]",
        "Alone, it draws what came last: residual plots after `fit`, the path after a search, "
        "predicted against observed after `evaluate`. `line` adds a model's predictions. "
        "With `to`, "
        'it writes a .png, .svg or .pdf, over any that is there. Any plot takes `title "..."`.',
        "fit tip ~ bill\nplot\nplot tip ~ bill color meal line",
    ),
)
def plot(request: requests.Plot, workspace: Workspace) -> Result:
    figure = _figure(request, workspace)
    if request.title:
        figure = replace(figure, title=request.title)
    if not (to := request.to):
        return Result(view=lambda: [Picture(figure)])
    from modeldsl.render.images import image

    workspace.stop_if_warned()
    path = workspace.output(to)
    with pointing_at(to.span):
        write_atomically(path, image(figure, path.suffix[1:].lower()), replace=True)
    return Result(view=lambda: [Picture(figure, saved=True), Paragraph(f"Drew {to.text}.")])


def _figure(request: requests.Plot, workspace: Workspace) -> Figure:
    if not request.pair and not request.variables:
        last = workspace.last
        if not last or not last.figure:
            raise ScriptError(
                f"`{last.statement}` has no picture." if last else "There is nothing to draw yet.",
                "Name columns, as in `plot y ~ x`, or use `plot` right after a statement such as "
                "`fit`, `summary`, `step` or `evaluate`.",
            )
        return last.figure()
    data, notes = workspace.data, workspace.notes

    def variable(node: ex.Node) -> Variable:
        return Variable.of(
            ex.Name(node.text, span=node.span) if isinstance(node, ex.Word) else node, data, notes
        )

    if request.variables:
        return of_data.distribution(list(map(variable, request.variables)), request.binwidth, notes)
    models = list(map(workspace.model, request.lines))
    y, x = map(variable, request.pair)
    color = variable(request.color) if request.color else None
    return of_pairs.relation(data, y, x, color, list(map(variable, request.facet)), models, notes)
