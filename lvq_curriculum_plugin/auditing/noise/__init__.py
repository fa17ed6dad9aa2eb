"""The noise model, which turns scores and labels into chances of the true class."""
