"""Schedules, weight modes and their pipeline: pure JAX that knows no host."""
