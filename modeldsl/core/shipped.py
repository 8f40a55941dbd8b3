"""Finds the files that live at the top of the checkout and inside the installed package."""

from pathlib import Path


def shipped(relative: str) -> Path:
    package = Path(__file__).parents[1]
    installed = package / relative
    return installed if installed.exists() else package.parent / relative
