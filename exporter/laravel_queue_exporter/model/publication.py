"""What the daemon has ready for any request."""

from dataclasses import dataclass

from laravel_queue_exporter.model.snapshot import Snapshot


@dataclass(frozen=True, slots=True, kw_only=True)
class Publication:
    """A snapshot, with its metrics rendered ahead of the scrape."""

    snapshot: Snapshot
    metrics: bytes
    gzipped_metrics: bytes
