"""Runs the reads of horizon."""

from laravel_queue_exporter.daemon.source import Source, Surroundings


def horizon_sources(_surroundings: Surroundings) -> list[Source]:
    return []
