"""The plots. Nothing here fits a model."""
