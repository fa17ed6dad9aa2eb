"""The training loop. It knows models only through the adapter protocol."""
