"""Queues in a `jobs` table."""
