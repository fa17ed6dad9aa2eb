"""The likelihood, and what goes with it: learned scales and distillation.

Together they are a *head* on any toolkit's model. ``head`` starts it and stores it,
``loss`` is what the loop descends, and ``fitted_model`` is what predicts afterwards.
"""
