"""The table of handlers and help topics."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from modeldsl.binding.request import Request
from modeldsl.commands.workspace import Workspace
from modeldsl.core.results import Result

Handler = TypeVar("Handler", bound=Callable[[Any, Workspace], Result])


@dataclass(frozen=True)
class Help:
    topic: str
    summary: str
    usage: str = ""
    details: str = ""
    example: str = ""  # unless it loads its own data, it runs on the example `tips`

    @property
    def script(self) -> str:
        return (
            self.example
            if self.example.startswith(("load", "simulate"))
            else f"load example tips\n{self.example}"
        )


HANDLERS: dict[type[Request], Callable[[Any, Workspace], Result]] = {}
STATEMENT_HELP: dict[str, Help] = {}


def command(request: type[Request], *helps: Help) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS[request] = handler
        STATEMENT_HELP.update({each.topic: each for each in helps})
        return handler

    return register
