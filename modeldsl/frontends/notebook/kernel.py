"""The Jupyter kernel, whose cells are plain scripts."""

from __future__ import annotations

from typing import Any

from ipykernel.kernelbase import Kernel

from modeldsl import __version__
from modeldsl.core.errors import ScriptError
from modeldsl.frontends.notebook.assistance import completions, inspection
from modeldsl.frontends.notebook.cells import CellError, as_cell_errors, run_cell
from modeldsl.render.notebooks import Output
from modeldsl.session import Session
from modeldsl.syntax.parser import is_unfinished, parse

Reply = dict[str, Any]


class ModelDslKernel(Kernel):
    implementation = "modeldsl"
    implementation_version = __version__
    banner = f"modeldsl {__version__}. To begin, type:  load example tips"
    language_info = {  # noqa: RUF012
        "name": "modeldsl",
        "version": __version__,
        "mimetype": "text/x-modeldsl",
        "file_extension": ".mdsl",
        "pygments_lexer": "modeldsl",
        "codemirror_mode": "r",  # the nearest that editors know
    }

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._models = Session()  # `session` is Jupyter's own

    async def do_execute(self, code: str, silent: bool, *_: Any, **__: Any) -> Reply:
        def display(output: Output, display_id: str | None, update: bool) -> None:
            transient = {"display_id": display_id} if display_id else {}
            kind = "update_display_data" if update else "display_data"
            publish(kind, output._asdict() | {"transient": transient})

        def publish(kind: str, content: Reply) -> None:
            if not silent:
                self.send_response(self.iopub_socket, kind, content)

        reply = {"execution_count": self.execution_count}
        try:
            with as_cell_errors():
                for _result in run_cell(self._models, code, display):
                    pass
        except CellError as error:
            lines = error._render_traceback_()
            failure = {"ename": "CellError", "evalue": str(error), "traceback": lines}
            publish("error", failure)
            return reply | failure | {"status": "error"}
        return reply | {"status": "ok", "payload": [], "user_expressions": {}}

    async def do_complete(self, code: str, cursor_pos: int) -> Reply:
        start, abouts = completions(code, cursor_pos, self._models.workspace)
        kinds = [
            {"start": start, "end": cursor_pos, "text": text, "type": about[:60]}
            for text, about in abouts.items()
        ]
        return {
            "status": "ok",
            "matches": list(abouts),
            "cursor_start": start,
            "cursor_end": cursor_pos,
            "metadata": {"_jupyter_types_experimental": kinds},
        }

    async def do_inspect(self, code: str, cursor_pos: int, *_: Any, **__: Any) -> Reply:
        return inspection(code, cursor_pos, self._models.workspace)

    async def do_is_complete(self, code: str) -> Reply:
        if is_unfinished(code) and not code.endswith("\n"):
            return {"status": "incomplete", "indent": "  "}
        try:
            parse(code)
        except ScriptError:
            return {"status": "invalid"}
        return {"status": "complete"}
