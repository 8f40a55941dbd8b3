"""The clauses that say how predictions are scored."""

from __future__ import annotations

from modeldsl.binding import judging_requests as requests
from modeldsl.models.predictor import Predictor
from modeldsl.models.scoring import Scoring


def scoring_of(request: requests.ScoresModel | requests.Compare, model: Predictor) -> Scoring:
    family = model.family
    if "sensitivity" not in family.other_metrics:
        message = f"`threshold` does not apply to a {family.kind} model."
        request.refuse("threshold", message, "It is for yes-or-no outcomes.")
    if not model.weights:
        message = f"{model.name} has no weights to score by."
        request.refuse(
            "weighted", message, "Fit it with `weights COLUMN`, or leave out `weighted`."
        )
    threshold = getattr(request, "threshold", Scoring().threshold)
    return Scoring(request.weighted, threshold, "unseen" in request.given)
