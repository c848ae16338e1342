"""Reads job locks from a cache store."""
