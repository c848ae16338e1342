"""Runs the reads of locks."""

from laravel_queue_exporter.daemon.source import Source, Surroundings


def locks_sources(_surroundings: Surroundings) -> list[Source]:
    return []
