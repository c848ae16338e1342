"""Where sources leave what other sources need. Each entry is replaced whole, so no lock is held."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.model.snapshot import QueueView
from laravel_queue_exporter.model.workers import WorkerFacts

# Told the keys that one step of a sweep passed, and whether that ended the sweep.
KeysListener = Callable[[frozenset[str], bool], None]


@dataclass(frozen=True, slots=True)
class StoreFacts:
    """One store's connections and queues, as last reported."""

    owners: tuple[Owner, ...]
    queues: tuple[QueueView, ...] | None  # None while the store cannot be read.


@dataclass(slots=True)
class _Postings:
    """Each entry with the board that posted it."""

    revision: int = 0
    stores: dict[str, tuple["SharedState", StoreFacts]] = field(default_factory=dict)
    notes: dict[str, tuple["SharedState", Mapping[str, WorkerFacts]]] = field(default_factory=dict)
    listeners: list[tuple["SharedState", str, KeysListener]] = field(default_factory=list)


class SharedState:
    """Sources that end together have a `share` of their own, so that what they posted can be taken down."""

    def __init__(self, postings: _Postings | None = None) -> None:
        self._all = postings or _Postings()
        self._muted = False

    def share(self) -> "SharedState":
        return SharedState(self._all)

    @property
    def revision(self) -> int:
        """Changes whenever the notes do."""
        return self._all.revision

    @property
    def stores(self) -> list[StoreFacts]:
        return [notice for _, notice in list(self._all.stores.values())]

    def post_store(self, key: str, notice: StoreFacts) -> None:
        if not self._muted:
            self._all.stores[key] = (self, notice)

    def post_notes(self, source: str, by_application: Mapping[str, WorkerFacts]) -> None:
        """They stand while their source is down: an outage does not end a pause."""
        if not self._muted and self._all.notes.get(source) != (self, by_application):
            self._all.notes[source] = (self, by_application)
            self._all.revision += 1

    def notes_on(self, application: str) -> list[WorkerFacts]:
        return [notes[application] for _, notes in list(self._all.notes.values()) if application in notes]

    def listen_for_keys(self, database: str, listener: KeysListener) -> None:
        """A database is swept once, for queues. Keys with `que` in them, and Horizon's, are passed on."""
        self._all.listeners = [*self._all.listeners, (self, database, listener)]

    def pass_on_keys(self, database: str, keys: frozenset[str], *, scan_ended: bool) -> None:
        for _, wanted, listener in self._all.listeners:
            if wanted == database:
                listener(keys, scan_ended)

    def mute(self) -> None:
        """What was posted stands for now: a pause must not lapse before a successor has read it."""
        self._muted = True
        self._all.listeners = [entry for entry in self._all.listeners if entry[0] is not self]

    def withdraw(self) -> None:
        for entries in (self._all.stores, self._all.notes):
            for key in [key for key, entry in list(entries.items()) if entry[0] is self]:
                del entries[key]
        self._all.revision += 1
