"""A model as a statsmodels results object, on all its rows and with its own names."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from modeldsl.estimators.fitting import statsmodels_glm
from modeldsl.estimators.newton import Likelihood
from modeldsl.models.model import Model
from modeldsl.models.summaries import require_inference


def statsmodels_results(model: Model) -> Any:
    from statsmodels.regression import linear_model

    require_inference(model, "A statsmodels result")
    fit, frame = model.fit, model.frame
    assert fit.root is not None
    index = pd.Index(frame.rows.rows, name="row")
    design = pd.DataFrame(frame.matrix(), index, frame.design.names).loc[:, fit.estimated]
    offset, estimates = frame.design.offset(frame.rows), fit.estimates[fit.estimated]
    y = pd.Series(frame.y, index, name=model.response.name)
    if not model.family.is_linear:
        likelihood = Likelihood(design.to_numpy(), y, frame.weights, offset, model.family)
        return statsmodels_glm(likelihood, design).fit(estimates)

    y = y if offset is None else y - offset
    if frame.weights is None:
        regression, kind = linear_model.OLS(y, design), linear_model.OLSResults
    else:
        regression = linear_model.WLS(y, design, frame.weights)
        kind = linear_model.RegressionResults
    # Solving these unscaled columns again could lose one of them, so the solution is handed over.
    root = fit.unshifted(fit.root)[fit.estimated]
    regression.rank, regression.normalized_cov_params = fit.rank, root @ root.T
    regression.pinv_wexog = root @ (regression.wexog @ root).T
    regression.wexog_singular_values = np.linalg.svd(regression.wexog, compute_uv=False)
    results = kind(regression, estimates, regression.normalized_cov_params)
    return linear_model.RegressionResultsWrapper(results)
