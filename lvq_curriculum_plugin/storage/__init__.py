"""The saved file: arrays and JSON, from which no code is run."""
