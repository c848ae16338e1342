"""The prepared data that the daemon answers HTTP requests from."""

from dataclasses import dataclass
from typing import NamedTuple

from laravel_queue_exporter.model.snapshot import Snapshot


class Family(NamedTuple):
    """A rendered metric. The three lists have an entry for each series, and are never changed."""

    label_names: tuple[str, ...]
    labels: list[tuple[str, ...]]  # The very same list, for as long as no series comes or goes.
    values: list[float]
    lines: list[bytes]
    header: bytes
    text: bytes

    @property
    def is_cumulative(self) -> bool:
        """Whether its series count up from zero. The header ends with the type."""
        return self.header.endswith((b" counter", b" histogram"))


@dataclass(frozen=True, slots=True, kw_only=True)
class Publication:
    """A snapshot, with its metrics already rendered for the next scrape."""

    snapshot: Snapshot
    metrics: bytes
    gzipped_metrics: bytes
    families: tuple[Family, ...] = ()  # The parts of `metrics`.
