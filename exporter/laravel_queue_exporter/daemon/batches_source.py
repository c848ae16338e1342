"""Runs the reads of batches."""

from laravel_queue_exporter.daemon.source import Source, Surroundings


def batches_sources(_surroundings: Surroundings) -> list[Source]:
    return []
