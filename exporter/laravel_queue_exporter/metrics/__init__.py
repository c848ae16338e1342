"""Declares each metric once, and renders it from a snapshot."""
