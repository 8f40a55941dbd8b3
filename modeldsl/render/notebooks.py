"""Results as Jupyter's bundles: the same thing as text, HTML and Markdown, or as an image."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from modeldsl.core.results import Block, Note, Result
from modeldsl.render import documents
from modeldsl.render.documents import Image, Item
from modeldsl.render.faults import showing
from modeldsl.render.terminal import as_text


class Output(NamedTuple):
    data: dict[str, str]  # by media type
    metadata: dict[str, dict[str, int]]


def outputs(result: Result) -> list[Output]:
    """Each picture is an output of its own, so that it can be copied, and Quarto can caption it."""
    found = []
    with showing(result):
        for kind, run in itertools.groupby(documents.drawn_items(result), _is_image):
            items = list(run)
            if kind:
                found += [_picture(item) for item in items if isinstance(item, Image)]
            else:
                found.append(Output(_bundle(items, _as_text(items, result)), {}))
    return found


def bundle(result: Result) -> dict[str, str]:
    """All of a result in one."""
    with showing(result):
        return _bundle(documents.drawn_items(result), as_text(result))


def _is_image(item: Item) -> bool:
    return isinstance(item, Image)


def _picture(image: Image) -> Output:
    data = {"image/png": image.base64, "text/plain": image.title}
    return Output(data, {"image/png": {"width": image.width}})


def _bundle(items: Sequence[Item], text: str) -> dict[str, str]:
    return {
        "text/plain": text,
        "text/html": documents.html_fragment(items),
        "text/markdown": documents.markdown(items),
    }


def _as_text(items: Sequence[Item], result: Result) -> str:
    notes = [item for item in items if isinstance(item, Note)]
    blocks = [item for item in items if isinstance(item, Block)]
    return as_text(replace(result, view=lambda: blocks, notes=notes))
