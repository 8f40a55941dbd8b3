"""Fetches an http(s) address, and gives up on one that is too slow."""

from __future__ import annotations

import http.client
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Collection
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from modeldsl.core import phrasing, progress
from modeldsl.core.errors import ScriptError
from modeldsl.core.memory import size
from modeldsl.io.grid import require_room
from modeldsl.io.unpacking import copied, suffix_of

TIMEOUT_SECONDS = 30.0
WINDOW_SECONDS, LEAST_BYTES = 10.0, 50_000  # once it has answered
_TYPES = {"spreadsheet": ".xlsx", "json": ".json", "parquet": ".parquet", "stata": ".dta"}
_TYPES |= {"arrow": ".arrow", "spss": ".sav", "text/csv": ".csv", "/zip": ".zip", "x-zip": ".zip"}


def downloaded(address: str, formats: Collection[str], folder: Path) -> Path:
    """The copy, with the extension of its format."""
    hint = "Check the address and your connection, or download the file and load that."

    def watch(count: int) -> None:
        progress.report(f"fetching {address}: {size(count)}")
        if count >= mark[1] + LEAST_BYTES:
            mark[:] = time.monotonic(), count
        elif time.monotonic() > mark[0] + WINDOW_SECONDS:
            raise OSError(f"it is too slow, at under {LEAST_BYTES / WINDOW_SECONDS:,.0f} bytes/s")

    progress.report(f"fetching {address}")
    try:
        with _answer(address) as response:
            require_room(address, text=response.length or 0)
            mark = [time.monotonic(), 0]
            path = copied(
                response, f"copy{_suffix(address, response, formats)}", address, folder, watch
            )
            if response.length:
                raise http.client.IncompleteRead(b"")
            return path
    except urllib.error.HTTPError as problem:
        raise ScriptError(f"{address} answered {problem.code} {problem.reason}.", hint) from None
    except (OSError, ValueError, http.client.HTTPException) as problem:
        reason = getattr(problem, "reason", problem)
        if isinstance(reason, TimeoutError):
            reason = f"no answer in {phrasing.number(TIMEOUT_SECONDS)} seconds"
        elif isinstance(reason, http.client.IncompleteRead):
            reason = "the download was cut short"
        said = getattr(reason, "strerror", None) or reason
        raise ScriptError(f"{address} could not be fetched: {said}.", hint) from None


def _answer(address: str) -> Any:
    """In a thread, since a socket's timeout starts again with each byte of the headers."""
    quoted, answer = urllib.parse.quote(address, safe="%/:=&?~#+!$,;'@()*[]"), Future[Any]()

    def ask() -> None:
        try:
            answer.set_result(urllib.request.urlopen(quoted, timeout=TIMEOUT_SECONDS))
        except Exception as problem:
            answer.set_exception(problem)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(TIMEOUT_SECONDS)


def _suffix(address: str, response: Any, formats: Collection[str]) -> str:
    """The format, by the file name sent, the query, the last address, the type or the first."""
    typed, final = urllib.parse.urlsplit(address), urllib.parse.urlsplit(response.url)
    query = urllib.parse.parse_qsl(f"{final.query}&{typed.query}")
    asked = [f"a.{value}" for key, value in query if "format" in key.lower() or key == "output"]
    kinds = [f"a{s}" for word, s in _TYPES.items() if word in response.headers.get_content_type()]
    for name in (response.headers.get_filename(""), *asked, final.path, *kinds, typed.path):
        if name.lower().endswith(".zip") or suffix_of(name) in formats:
            return ".zip" if name.lower().endswith(".zip") else suffix_of(name)
    return ""
