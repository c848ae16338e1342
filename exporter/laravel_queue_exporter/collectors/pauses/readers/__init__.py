"""Reads pauses from a cache store, and maintenance mode from its file."""
