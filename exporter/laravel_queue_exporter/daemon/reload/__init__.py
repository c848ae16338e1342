"""Swaps the settings while the daemon runs."""
