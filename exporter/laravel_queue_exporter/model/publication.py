"""The prepared data that the daemon answers HTTP requests from."""

from dataclasses import dataclass

from laravel_queue_exporter.model.snapshot import Snapshot


@dataclass(frozen=True, slots=True, kw_only=True)
class Publication:
    """A snapshot, with its metrics already rendered for the next scrape."""

    snapshot: Snapshot
    metrics: bytes
    gzipped_metrics: bytes
