"""Tells a counter that has ended from one that is only absent."""

from functools import cached_property

from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.snapshot import Snapshot


class Lifetimes:
    """A counter ends with its application or its queue. It starts from zero if they come back."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def is_readable(self, application: str) -> bool:
        return application not in self._unreadable

    def has_ended(self, application: str | None, queue: str | None) -> bool:
        """Judges a counter that the snapshot lacks. None stands for a label that it does not have."""
        if application is None or not self.is_readable(application):
            return False
        if application not in self._applications:
            return True
        return queue not in {None, OTHER} and (application, queue) not in self._queues

    @cached_property
    def _applications(self) -> set[str]:
        configured = {view.application for view in self._snapshot.applications}
        return configured | {source.application for source in self._snapshot.sources}

    @cached_property
    def _unreadable(self) -> set[str]:
        return {source.application for source in self._snapshot.sources if not source.up}

    @cached_property
    def _queues(self) -> set[tuple[str, str]]:
        return {(view.application, view.queue) for view in self._snapshot.queues}
