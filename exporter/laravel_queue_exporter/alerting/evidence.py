"""Gives alerts the details that metric labels cannot hold."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Generic, TypeVar

from laravel_queue_exporter.metrics.queues import QUEUE_LABELS, queue_labels
from laravel_queue_exporter.model.drivers import CAPABILITIES
from laravel_queue_exporter.model.snapshot import ConnectionView, QueueView, Snapshot, SourceView

Labels = Mapping[str, str]
_View = TypeVar("_View")

# The most names that one alert lists.
MAX_NAMED = 3


class _Index(Generic[_View]):
    """Finds the views whose fields equal an alert's labels. It is built on first use."""

    def __init__(self, views: Iterable[_View], *names: str) -> None:
        self._views = views
        self._names = names

    def __call__(self, labels: Labels) -> list[_View]:
        return self._groups.get(itemgetter(*self._names)(labels), [])

    @cached_property
    def _groups(self) -> dict[Hashable, list[_View]]:
        groups: dict[Hashable, list[_View]] = defaultdict(list)
        key = attrgetter(*self._names)
        for view in self._views:
            groups[key(view)].append(view)
        return groups


class Evidence:
    """A snapshot with indexes. They are built once, because every queue may alert at the same time."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.failed_jobs = _Index(snapshot.failed_jobs, "application")
        self.horizon = _Index(snapshot.horizon, "application")
        self.locks = _Index(snapshot.locks, "application")
        self.batches = _Index(snapshot.batches, "application")
        self.audits = _Index(snapshot.audits, "application")
        self._connections = _Index(snapshot.connections, "application", "connection")
        self._server_sources = _Index(snapshot.sources, "server")
        self._application_sources = _Index(snapshot.sources, "server", "application")

    def sources(self, labels: Labels) -> list[SourceView]:
        """The sources on a server. If the labels name an application, only its own."""
        return (self._application_sources if "application" in labels else self._server_sources)(labels)

    def queues(self, labels: Labels) -> list[QueueView]:
        """The queues with these labels. There are several if they are folded into `__other__`."""
        return self._queues.get(tuple(labels[name] for name in QUEUE_LABELS), [])

    def connection(self, labels: Labels) -> ConnectionView | None:
        return next(iter(self._connections(labels)), None)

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
