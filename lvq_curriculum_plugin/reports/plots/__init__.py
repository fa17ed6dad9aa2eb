"""Plots and pages. Nothing here fits a model."""
