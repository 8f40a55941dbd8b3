"""A model as a statsmodels results object, on all its rows and with its own names."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from modeldsl.models.model import Model
from modeldsl.models.summaries import require_inference
from modeldsl.stats.fitting import statsmodels_glm
from modeldsl.stats.newton import Likelihood


def statsmodels_results(model: Model) -> Any:
    from statsmodels.regression import linear_model

    require_inference(model, "A statsmodels result")
    fit, sample = model.fit, model.sample
    assert fit.root is not None
    index = pd.Index(sample.rows.rows, name="row")
    design = pd.DataFrame(sample.matrix(), index, sample.design.names).loc[:, fit.estimated]
    offset, estimates = sample.design.offset(sample.rows), fit.estimates[fit.estimated]
    y = pd.Series(sample.y, index, name=model.response.name)
    if not model.family.is_linear:
        likelihood = Likelihood(design.to_numpy(), y, sample.weights, offset, model.family)
        return statsmodels_glm(likelihood, design).fit(estimates)

    y = y if offset is None else y - offset
    if sample.weights is None:
        regression, kind = linear_model.OLS(y, design), linear_model.OLSResults
    else:
        regression = linear_model.WLS(y, design, sample.weights)
        kind = linear_model.RegressionResults
    # Solving these unscaled columns again could lose one of them, so the solution is handed over.
    root = fit.unshifted(fit.root)[fit.estimated]
    regression.rank, regression.normalized_cov_params = fit.rank, root @ root.T
    regression.pinv_wexog = root @ (regression.wexog @ root).T
    regression.wexog_singular_values = np.linalg.svd(regression.wexog, compute_uv=False)
    results = kind(regression, estimates, regression.normalized_cov_params)
    return linear_model.RegressionResultsWrapper(results)
