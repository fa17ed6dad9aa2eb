"""Measures of difficulty, and what follows from them before training."""
