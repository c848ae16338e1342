"""Puts the sources and their outages into words."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from laravel_queue_exporter.model.quantities import counted, duration, timer
from laravel_queue_exporter.model.snapshot import Snapshot, SourceView
from laravel_queue_exporter.presentation.long_lists import first_names

_MAX_NAMED = 8
# An error can name its database, so each tenant can have its own.
_MAX_ERRORS_OF_A_SERVER = 5


class Outage(NamedTuple):
    """One error on one server, with the sources that it takes down."""

    server: str
    place: str  # The server, or only some of its applications if the others can be read.
    error: str | None
    sources: list[str]
    last_read: str


def outages(snapshot: Snapshot) -> list[Outage]:
    causes: dict[str, dict[str | None, list[SourceView]]] = defaultdict(lambda: defaultdict(list))
    for source in sorted(snapshot.sources, key=lambda source: source.source != "queues"):
        if not source.up:
            causes[source.server][source.error].append(source)
    affected = {(source.server, source.application) for source in snapshot.sources if not source.up}
    partly_up = {each.server for each in snapshot.sources if (each.server, each.application) not in affected}
    found: list[Outage] = []
    for server, by_error in causes.items():
        groups = list(by_error.items())
        if others := groups[_MAX_ERRORS_OF_A_SERVER:]:
            error = f"{counted(len(others), 'other error')}. The status as JSON has each one."
            groups[_MAX_ERRORS_OF_A_SERVER:] = [(error, [each for _, sources in others for each in sources])]
        found += (_outage(snapshot, *group, partly=server in partly_up) for group in groups)
    return found


def _outage(snapshot: Snapshot, error: str | None, sources: list[SourceView], *, partly: bool) -> Outage:
    server, applications = sources[0].server, list(dict.fromkeys(each.application for each in sources))
    place = f"{' '.join(first_names(applications, 1))} on {server}" if partly else server
    names = first_names(list(map(source_name, sources)), _MAX_NAMED)
    return Outage(server, place, error, names, _last_read(snapshot, sources))


def source_name(source: SourceView) -> str:
    if source.source == "queues":
        return f"{source.application}/{source.connection}"
    return f"{source.application} {source.source}"


def _last_read(snapshot: Snapshot, sources: list[SourceView]) -> str:
    times = [source.last_success_at for source in sources if source.last_success_at is not None]
    return f"last read {duration(snapshot.generated_at - max(times))} ago" if times else "never read"


class SourceFacts:
    """What there is to say of each source that can be read."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._sources = snapshot.sources
        self._connections = {(view.application, view.connection): view for view in snapshot.connections}
        self._unreadable = {view.application: view.unreadable_payloads for view in snapshot.failed_jobs}
        # A learned value belongs to one queue, so a connection can have several.
        self._retry_afters: dict[tuple[str, str], set[tuple[int, bool]]] = defaultdict(set)
        for queue in snapshot.queues:
            if queue.retry_after_seconds is not None:
                known = self._retry_afters[queue.application, queue.connection]
                known.add((queue.retry_after_seconds, queue.retry_after_learned))

    def readable(self, shown: int) -> list[SourceView]:
        """If there are more than can be `shown`, those with something wrong come first."""
        sources = [source for source in self._sources if source.up]
        return sorted(sources, key=lambda each: not any(self._faults(each))) if sources[shown:] else sources

    def of(self, source: SourceView) -> list[str]:
        return [source.server, *self._settings(source), *self._faults(source)]

    def _settings(self, source: SourceView) -> Iterator[str]:
        owner = (source.application, source.connection)
        if source.source != "queues" or (view := self._connections.get(owner)) is None:
            return
        if view.prefix is not None:
            yield f"prefix {view.prefix}" if view.prefix else "no prefix"
        for seconds, learned in sorted(self._retry_afters[owner]):
            yield timer("retry_after", seconds) + (" (learned)" if learned else "")
        if not self._retry_afters[owner]:
            yield timer("retry_after", None)

    def _faults(self, source: SourceView) -> Iterator[str]:
        unreadable = self._unreadable.get(source.application) if source.source == "failed_jobs" else 0
        if source.source == "queues" and (
            view := self._connections.get((source.application, source.connection))
        ):
            if view.timers_disagree:
                yield "timers disagree"
            if view.late_looks:
                yield counted(view.late_looks, "late lease check")
            unreadable = view.unreadable_payloads
        if unreadable:
            yield counted(unreadable, "unreadable payload")
