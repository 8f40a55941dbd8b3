"""Problems as arrays, and the estimators that fit them."""
