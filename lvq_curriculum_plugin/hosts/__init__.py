"""Adapters for the toolkits that we support ourselves."""
