"""The prompt. It appears at once, and the numerical libraries load while the user types."""

from __future__ import annotations

import contextlib
import shutil
import sys
import threading
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import has_focus
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.styles import Style

from modeldsl import __version__
from modeldsl.core import phrasing
from modeldsl.render.highlighting import ModelDslLexer

if TYPE_CHECKING:
    from modeldsl.session import Session

_BANNER = f"""modeldsl {__version__}. To begin, type:  load example tips
Tab completes, `help` explains, Ctrl-D leaves.
"""
# The terminal's own colours, which its theme keeps legible on light and dark backgrounds.
_STYLE = {
    "prompt": "bold",
    "pygments.keyword": "ansicyan bold",
    "pygments.keyword.pseudo": "ansicyan nobold",
    "pygments.name.function": "ansimagenta",
    "pygments.literal": "ansigreen",
    "pygments.comment": "italic",
}


def repl(session: Session | None, strict: bool) -> int:
    engine = _Engine(session, strict)
    prompt: PromptSession[str] = PromptSession(
        [("class:prompt", "mdsl> ")],
        prompt_continuation=" ...> ",
        multiline=True,
        key_bindings=_bindings(engine),
        lexer=PygmentsLexer(ModelDslLexer),
        style=Style.from_dict(_STYLE),
        include_default_pygments_style=False,
        completer=_Completer(engine),
        complete_while_typing=False,
        history=_History(platformdirs.user_state_path("modeldsl") / "history"),
        auto_suggest=AutoSuggestFromHistory(),
        bottom_toolbar=engine.status,
        reserve_space_for_menu=6,
    )
    prompt.app.after_render += lambda _: engine.start()
    if session is None:
        print(_BANNER)
    while True:
        try:
            text = prompt.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return 0
        try:
            if text.strip() and engine.run(text) == "quit":
                return 0
        except KeyboardInterrupt:
            print("\nStopped. That statement changed nothing.", file=sys.stderr)


class _Engine:
    """The session, which a background thread makes ready."""

    def __init__(self, session: Session | None, strict: bool) -> None:
        self._session, self._strict = session, strict
        self._ready = threading.Event()
        self._loader = threading.Thread(target=self._load, daemon=True)

    def start(self) -> None:
        if not self._loader.ident:
            self._loader.start()

    def _load(self) -> None:
        try:
            from modeldsl.core.quiet import quietly
            from modeldsl.session import Session

            import_module("modeldsl.frontends.prompt.suggestions").opening("")
            self._session = self._session or Session(strict=self._strict)
        finally:
            self._ready.set()
        with quietly():
            import_module("statsmodels.regression.linear_model")

    def wait(self) -> Session:
        self.start()
        self._ready.wait()
        assert self._session
        return self._session

    def status(self) -> str:
        workspace = self._session and self._session.workspace
        data, model = workspace and workspace.current_data, workspace and workspace.chosen_model
        parts = [f"data {data.name} ({phrasing.count(len(data), 'row')})" if data else "no data"]
        parts.append(f"model {model.name}: {model.formula}" if model else "no model")
        text, room = (
            phrasing.printable(" " + "  |  ".join(parts)),
            shutil.get_terminal_size().columns - 1,
        )
        return text if len(text) <= room else text[: room - 1] + "…"

    def run(self, text: str) -> str:
        """The keyword of the last statement that ran."""
        session, last = self.wait(), ""
        self._loader.join()  # two threads must not import the same libraries at once
        from modeldsl.core.errors import ScriptError
        from modeldsl.render.sinks import TextSink, delivered

        sink = TextSink(echo="\n" in text.strip())
        try:
            for result in delivered(session.execute(text), sink):
                last = result.statement
        except ScriptError as error:
            sink.error(error)
            print()
        return last


def _bindings(engine: _Engine) -> KeyBindings:
    bindings = KeyBindings()

    @bindings.add("enter", filter=has_focus("DEFAULT_BUFFER"))
    def run_or_continue(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        engine.wait()
        from modeldsl.syntax.parser import is_unfinished

        # An empty line gives up on a statement that is still open, to see what is wrong with it.
        if is_unfinished(buffer.text) and not buffer.text.endswith("\n"):
            buffer.cursor_position = len(buffer.text)
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    return bindings


class _Completer(Completer):
    def __init__(self, engine: _Engine) -> None:
        self._engine = engine

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        workspace = self._engine.wait().workspace
        from modeldsl.frontends.prompt.suggestions import suggestions

        for found in suggestions(document.text_before_cursor, workspace):
            yield Completion(found.text, -found.replaces, display_meta=found.about)


class _History(FileHistory):
    """Lasts between sessions where the home folder can be written, and for this one otherwise."""

    def __init__(self, path: Path) -> None:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        super().__init__(str(path))

    def load_history_strings(self) -> Iterator[str]:
        with contextlib.suppress(OSError):
            yield from super().load_history_strings()

    def store_string(self, string: str) -> None:
        with contextlib.suppress(OSError):
            super().store_string(string)
