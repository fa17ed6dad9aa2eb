"""A fitted classifier at work: predictions, probabilities and exports."""
