"""Runs the backends on a schedule and publishes what the analysis makes of them."""
