"""Reads each entry of `applications`. If it has a `path`, its keys override what that folder says."""

from collections.abc import Hashable
from dataclasses import replace
from typing import get_args

from laravel_queue_exporter.model.drivers import Driver
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import Application, Origin, StoreKind
from laravel_queue_exporter.settings.assembly import assemble
from laravel_queue_exporter.settings.drafts.application import ApplicationDraft
from laravel_queue_exporter.settings.drafts.connection import ConnectionDraft
from laravel_queue_exporter.settings.drafts.setting import is_given
from laravel_queue_exporter.settings.file.connection_reader import read_connection
from laravel_queue_exporter.settings.file.document import Document, Node, Section
from laravel_queue_exporter.settings.file.label_reader import read_labels
from laravel_queue_exporter.settings.file.store_reader import read_store

_STORE_KINDS: tuple[StoreKind, ...] = get_args(StoreKind)


class ApplicationReader:
    """Reports each mistake to the document. The results are valid only if the document has none."""

    def __init__(self, document: Document) -> None:
        self.origins: list[Origin] = []
        self._document = document
        self._listed_queues: dict[tuple[Hashable, str], Node] = {}

    def application(self, name: str, node: Node) -> Application:
        section = self._document.section(node, _hint)
        draft = self._read_folder(section)
        connections = section.child("connections")
        stores = {kind: store for kind in _STORE_KINDS if (store := section.child(kind))}
        labels = read_labels(self._document, section.child("labels"))
        # If the folder could not be read, nothing shows which keys are missing.
        if draft is None:
            return Application(name=name, connections=())
        for key, entry in self._document.named(connections, "connection").items():
            if connection := read_connection(self._document, key, entry, draft.connection(key)):
                draft = draft.with_connection_moved(key, connection)
                self._check_listed_once(draft.connection(key), entry["queues"])
        for kind, entry in stores.items():
            draft = draft.with_store(kind, read_store(self._document.section(entry), kind, draft.store(kind)))
        application, origins = assemble(name, replace(draft, labels=labels))
        self.origins += origins
        return application

    def _read_folder(self, section: Section) -> ApplicationDraft | None:
        parse_path = self._document.parse_path
        path = section.read("path", parse_path)
        env_file = section.read("env_file", parse_path)
        workers = section.read_list("workers", parse_path, example="[/etc/supervisor/conf.d]")
        if "path" not in section:
            section.require("connections")
            section.refuse_key("env_file", "needs path, the app's folder")
            section.refuse_key("workers", "needs path, the app's folder")
            return ApplicationDraft()
        if path is None or not section.is_valid:
            return None
        from laravel_queue_exporter.settings.app.reader import draft_of_folder

        try:
            return draft_of_folder(path, env_file, workers or ())
        except SettingsError as error:
            section.refuse_key("path", str(error))
            return None

    def _check_listed_once(self, connection: ConnectionDraft, queues: Node) -> None:
        """A queue has one owner, so only one connection on a store may list it."""
        if not is_given(connection.queues) or (address := connection.address()) is None:
            return
        store = connection.store_id(address)
        for name, item in zip(connection.queues.value, queues.items, strict=True):
            first = self._listed_queues.setdefault((store, name), item)
            if first is not item:
                where = f"{first.path} (line {first.line})"
                self._document.refuse(item, f"this queue is already listed for the same store, at {where}")


def _hint(key: str) -> str | None:
    return "unknown key; a connection goes under connections" if key in get_args(Driver) else None
