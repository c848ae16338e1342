"""Reads the `failed_jobs` table."""
