"""The paths of the lasso, ridge and the elastic net."""
