"""The noticeboard as some sources see it, so that what they posted can be taken down when they end."""

from collections.abc import Mapping

from laravel_queue_exporter.daemon.noticeboard import KeysListener, Noticeboard, StoreNotice
from laravel_queue_exporter.model.workers import WorkerNotes


class BoardShare:
    """`authors` is common to all shares of a board, and says which of them last posted each entry."""

    def __init__(self, board: Noticeboard, authors: dict[tuple[str, str], "BoardShare"]) -> None:
        self._board = board
        self._authors = authors
        self._listeners: dict[int, KeysListener] = {}
        self._muted = False

    def __getattr__(self, name: str) -> object:
        return getattr(self._board, name)

    def post_store(self, key: str, notice: StoreNotice) -> None:
        if not self._muted:
            self._authors["store", key] = self
            self._board.post_store(key, notice)

    def post_notes(self, source: str, by_application: Mapping[str, WorkerNotes]) -> None:
        if not self._muted:
            self._authors["notes", source] = self
            self._board.post_notes(source, by_application)

    def listen_for_keys(self, database: str, listener: KeysListener) -> None:
        number = len(self._listeners)
        self._listeners[number] = listener

        def pass_on(keys: frozenset[str], sweep_ended: bool) -> None:  # noqa: FBT001 - as the board calls it
            if current := self._listeners.get(number):
                current(keys, sweep_ended)

        self._board.listen_for_keys(database, pass_on)

    def mute(self) -> None:
        """What was posted stands for now: a pause must not lapse before its successor has read it."""
        self._muted = True
        self._listeners.clear()

    def withdraw(self) -> None:
        for (kind, key), author in list(self._authors.items()):
            if author is self:
                del self._authors[kind, key]
                if kind == "store":
                    self._board.post_store(key, StoreNotice((), ()))
                else:
                    self._board.post_notes(key, {})
