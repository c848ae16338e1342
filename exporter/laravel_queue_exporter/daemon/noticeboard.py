"""Where sources leave what other sources need. Each entry is replaced whole, so no lock is held."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from laravel_queue_exporter.analysis.ownership import Owner
from laravel_queue_exporter.model.snapshot import QueueView
from laravel_queue_exporter.model.workers import WorkerNotes

# Told the keys that one step of a sweep passed, and whether that ended the sweep.
KeysListener = Callable[[frozenset[str], bool], None]


@dataclass(frozen=True, slots=True)
class StoreNotice:
    """One store's connections and queues, as last reported."""

    owners: tuple[Owner, ...]
    queues: tuple[QueueView, ...] | None  # None while the store cannot be read.


class Noticeboard:
    """Shared by all sources of one monitor."""

    def __init__(self) -> None:
        self.revision = 0
        self._stores: dict[str, StoreNotice] = {}
        self._notes: dict[str, Mapping[str, WorkerNotes]] = {}
        self._key_listeners: dict[str, list[KeysListener]] = defaultdict(list)

    def post_store(self, key: str, notice: StoreNotice) -> None:
        self._stores[key] = notice

    @property
    def stores(self) -> list[StoreNotice]:
        return list(self._stores.values())

    def post_notes(self, source: str, by_application: Mapping[str, WorkerNotes]) -> None:
        """They stand while their source is down: an outage does not end a pause."""
        if self._notes.get(source) != by_application:
            self._notes[source] = by_application
            self.revision += 1

    def notes_on(self, application: str) -> list[WorkerNotes]:
        return [notes[application] for notes in list(self._notes.values()) if application in notes]

    def listen_for_keys(self, database: str, listener: KeysListener) -> None:
        """A Redis database is swept once, for queues. The other keys with `que` in them are passed on."""
        self._key_listeners[database].append(listener)

    def pass_on_keys(self, database: str, keys: frozenset[str], *, sweep_ended: bool) -> None:
        for listener in self._key_listeners.get(database, ()):
            listener(keys, sweep_ended)
