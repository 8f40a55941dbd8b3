"""The `%%modeldsl` cell magic for Jupyter and IPython."""

from __future__ import annotations

import re
from typing import Any

import pandas as pd

from modeldsl.core.errors import ScriptError
from modeldsl.core.results import Picture
from modeldsl.render import documents
from modeldsl.render.terminal import as_text
from modeldsl.session import Session


def load_ipython_extension(shell: Any) -> None:
    shell.register_magic_function(_Cells(shell).modeldsl, "cell", "modeldsl")


class _Cells:
    def __init__(self, shell: Any) -> None:
        self._namespace = shell.user_ns
        self._session = self._namespace["modeldsl_session"] = Session()
        self._fingerprints: dict[str, object] = {}

    def modeldsl(self, line: str, cell: str) -> None:
        """Run modeldsl statements. `%%modeldsl frame` makes a DataFrame the current data.

        Any DataFrame of the notebook can be named after `use` or `on`. The cell's results are
        left in `modeldsl_results`, and the session is `modeldsl_session`.
        """
        from IPython.core.error import UsageError
        from IPython.display import display

        results = self._namespace["modeldsl_results"] = []
        try:
            self._share_frames(line, cell)
            for result in self._session.execute(cell):
                results.append(result)
                items = documents.items_of(result)
                words = [item for item in items if not isinstance(item, Picture)]
                for picture in (item for item in items if isinstance(item, Picture)):
                    png = documents.png(picture.figure)
                    display({"image/png": png, "text/plain": picture.figure.title}, raw=True)
                if words:
                    html = documents.html_fragment(words)
                    display({"text/html": html, "text/plain": as_text(result)}, raw=True)
        except ScriptError as error:
            raise UsageError(as_text(error)) from None  # it stops the notebook without a traceback

    def _share_frames(self, line: str, cell: str) -> None:
        """Pass on the frames that the cell names, unless they are as the session last saw them."""
        current = line.replace(",", " ").split()
        for name in [*re.findall(r"(?i)\b(?:use|on)\s+(\w+)", cell), *current]:
            frame = self._namespace.get(name)
            if not isinstance(frame, pd.DataFrame):
                if name in current:
                    raise ScriptError(
                        f"The notebook has no DataFrame called `{name}`.", "Define it first."
                    )
                continue
            hashed = pd.util.hash_pandas_object(
                frame.astype(dict.fromkeys(frame.select_dtypes(object), str))
            )
            fingerprint = tuple(frame.columns), hash(hashed.to_numpy().tobytes())
            is_new = name not in self._session.workspace.named
            is_changed = self._fingerprints.get(name, fingerprint) != fingerprint
            if is_new or is_changed or name in current:
                self._session.add(name, frame, current=name in current)
                self._fingerprints[name] = fingerprint
