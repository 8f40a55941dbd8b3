"""Which rows a statement scores, and how."""

from __future__ import annotations

from dataclasses import replace

from modeldsl.binding import judging_requests as requests
from modeldsl.commands.workspace import Workspace
from modeldsl.core.columns import Mask
from modeldsl.data.dataset import Dataset
from modeldsl.models.fitted_model import FittedModel
from modeldsl.models.metrics import Scored
from modeldsl.models.model import Model
from modeldsl.models.predictor import Predictor
from modeldsl.models.scoring import Scoring, against, before_recoding, warn_if_seen


def scoring_of(request: requests.ScoresModel | requests.Compare, model: Predictor) -> Scoring:
    family = model.family
    if not family.has_threshold:
        message = f"`threshold` does not apply to {family.a_model}."
        request.refuse("threshold", message, "It is for yes or no, with `family binomial`.")
    if not model.weights:
        message = f"{model.name} has no weights to score by."
        request.refuse(
            "weighted", message, "Fit it with `weights COLUMN`, or leave out `weighted`."
        )
    threshold = getattr(request, "threshold", Scoring().threshold)
    return Scoring(request.weighted, threshold, "unseen" in request.given)


def held_out_part(model: Model, workspace: Workspace) -> Dataset | None:
    """The held-out part of the model's split, with any changes that it has had since."""
    part = model.data.part
    if not part or not part.test:
        return None
    now = workspace.datasets.get(part.test.name)
    if now and now.part and now.part.split is part.split and not now.part.test:
        return now
    # Its name has gone to other rows since.
    return replace(part.test, name=f"the earlier {part.test.name}")


def scored_on(
    model: FittedModel, data: Dataset, how: Scoring, workspace: Workspace
) -> tuple[Scored, Dataset, Mask]:
    """Its predictions against other data, that data as the model knew it, and the rows scored."""
    notes = workspace.notes
    data = before_recoding(model, data, workspace.datasets.values(), notes)
    scored, rows = against(model.predictor, data, how, notes)
    warn_if_seen(model, data, rows, notes)
    return scored, data, rows
