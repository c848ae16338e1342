"""Where an alert looks for what metric labels cannot hold."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from laravel_queue_exporter.metrics.queues import QUEUE_LABELS, queue_labels
from laravel_queue_exporter.model.snapshot import ConnectionView, QueueView, Snapshot

Labels = Mapping[str, str]

# How many names a notice lists.
MAX_NAMED = 3


class Evidence:
    """One snapshot. It is indexed once, since every queue may alert together."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    def queues(self, labels: Labels) -> list[QueueView]:
        """Several, if they are folded into `__other__`."""
        return self._queues.get(tuple(labels[name] for name in QUEUE_LABELS), [])

    def connection(self, labels: Labels) -> ConnectionView | None:
        wanted = (labels["application"], labels["connection"])
        return next((c for c in self.snapshot.connections if (c.application, c.connection) == wanted), None)

    def is_sqs(self, labels: Labels) -> bool:
        connection = self.connection(labels)
        return connection is not None and connection.driver == "sqs"

    @cached_property
    def served(self) -> Mapping[str, list[str]]:
        """The queues that are being worked, by application."""
        served = defaultdict(list)
        for queue in self.snapshot.queues:
            # Short jobs are seldom caught in the act, so the last minute counts too.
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
