"""Gives alerts the details that metric labels cannot hold."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from laravel_queue_exporter.metrics.queues import QUEUE_LABELS, queue_labels
from laravel_queue_exporter.model.drivers import CAPABILITIES
from laravel_queue_exporter.model.snapshot import ConnectionView, QueueView, Snapshot

Labels = Mapping[str, str]

# The most names that one alert lists.
MAX_NAMED = 3


class Evidence:
    """A snapshot with indexes. They are built once, because every queue may alert at the same time."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    def queues(self, labels: Labels) -> list[QueueView]:
        """The queues with these labels. There are several if they are folded into `__other__`."""
        return self._queues.get(tuple(labels[name] for name in QUEUE_LABELS), [])

    def connection(self, labels: Labels) -> ConnectionView | None:
        wanted = (labels["application"], labels["connection"])
        return next((c for c in self.snapshot.connections if (c.application, c.connection) == wanted), None)

    def hides_breaches(self, labels: Labels) -> bool:
        """Whether the connection's store times its own leases, and does not show when they run out."""
        connection = self.connection(labels)
        return connection is not None and bool(CAPABILITIES[connection.driver].why_breaches_are_hidden)

    @cached_property
    def served(self) -> Mapping[str, list[str]]:
        """The names of the queues that workers are taking jobs from, by application."""
        served = defaultdict(list)
        for queue in self.snapshot.queues:
            # A poll rarely sees a short job while it runs, so the last minute counts too.
            busy = queue.reserved > (queue.expired_leases or 0) or queue.flow.busy_workers
            stalled = queue.unattended and queue.stalled_seconds
            if (busy or queue.flow.completions_per_second) and not stalled:
                served[queue.application].append(queue.queue)
        return served

    @cached_property
    def _queues(self) -> dict[tuple[str, ...], list[QueueView]]:
        queues: dict[tuple[str, ...], list[QueueView]] = defaultdict(list)
        for queue in self.snapshot.queues:
            queues[queue_labels(queue)].append(queue)
        return queues
