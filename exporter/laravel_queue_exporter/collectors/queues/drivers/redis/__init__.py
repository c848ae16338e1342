"""Queues on Redis."""
