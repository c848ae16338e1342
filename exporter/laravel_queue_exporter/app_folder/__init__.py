"""Reads a Laravel app as text. It never runs PHP."""
