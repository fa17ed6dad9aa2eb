"""One fit, from the user's arguments to the estimator's fitted attributes."""
