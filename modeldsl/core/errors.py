"""An error is data: what is wrong, where, and what to do."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Span:
    """A stretch of a script."""

    source: str = field(repr=False)
    start: int
    end: int
    line: int

    @classmethod
    def of(cls, source: str, start: int, end: int) -> Span:
        return cls(source, start, end, source.count("\n", 0, start) + 1)

    @property
    def column(self) -> int:
        return self.start - self.source.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def whole_line(self) -> str:
        return self.source[self.start - self.column + 1 :].partition("\n")[0]

    def holds(self, other: Span) -> bool:
        return other.source is self.source and self.start <= other.start <= self.end


class ScriptError(Exception):
    """A fault in a script or its data."""

    def __init__(self, message: str, hint: str | None = None, span: Span | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.span = span

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    @property
    def column(self) -> int | None:
        return self.span.column if self.span else None

    def __str__(self) -> str:
        place = f"line {self.line}: " if self.span else ""
        return f"{place}{self.message} {self.hint or ''}".rstrip()


@contextmanager
def pointing_at(span: Span | None) -> Iterator[None]:
    """Give a place to the errors of code that knows no syntax."""
    try:
        yield
    except ScriptError as error:
        error.span = error.span or span
        raise


class InternalError(ScriptError):
    """A fault of modeldsl's own."""

    def __init__(self, cause: Exception, span: Span | None = None) -> None:
        super().__init__(
            f"modeldsl failed unexpectedly ({type(cause).__name__}: {cause}).",
            "Nothing was changed. This is a fault in modeldsl; please report it with the script.",
            span,
        )
