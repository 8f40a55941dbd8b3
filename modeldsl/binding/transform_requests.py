"""The statement that looks for a better scale for the response."""

from __future__ import annotations

from modeldsl.binding.judging_requests import ReadsModel
from modeldsl.binding.request import Share


class Boxcox(ReadsModel, rule="boxcox"):
    level: Share = 0.95
