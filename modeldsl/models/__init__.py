"""Recipes and the models they give: predicting, resampling, comparing, explaining."""
