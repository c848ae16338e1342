"""Reads each entry of `applications`, over what its folder says if it has a `path`."""

from collections.abc import Mapping
from typing import get_args

from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import Application, Origin, StoreKind
from laravel_queue_exporter.model.workers import WorkerGroup
from laravel_queue_exporter.settings.assembly import assemble, store_identity
from laravel_queue_exporter.settings.draft import Draft, Entry, Value
from laravel_queue_exporter.settings.file import schema
from laravel_queue_exporter.settings.file.document import Document, Section
from laravel_queue_exporter.settings.file.tree import Node


class ApplicationReader:
    """Leaves out whatever is wrong, once the document has been told of it."""

    def __init__(self, document: Document) -> None:
        self.origins: list[Origin] = []
        self._document = document
        self._listed: dict[tuple[object, str], Node] = {}

    def application(self, name: str, node: Node) -> Application:
        # With a folder that could not be read, nothing shows which keys are missing.
        draft = self._read_folder(node)
        if draft is None:
            return Application(name=name, connections=())
        for key, entry in self._document.named(node.entries.get("connections"), "connection").items():
            self._connection(draft, key, entry)
        for kind in get_args(StoreKind):
            if kind in node.entries:
                self._store(draft, kind, node.entries[kind])
        application, origins = assemble(name, draft)
        self.origins += origins
        return application

    def _read_folder(self, node: Node) -> Draft | None:
        has_path = "path" in node.entries
        section = self._document.read(node, schema.ApplicationSection, () if has_path else ["connections"])
        if not has_path:
            for key in node.entries.keys() & {"env_file", "workers"}:
                self._document.refuse(node.entries[key], "needs path, the app's folder")
            return Draft()
        if section is None or section.path is None:
            return None
        from laravel_queue_exporter.settings.app.reader import draft_of_folder

        try:
            return draft_of_folder(section.path, section.env_file, section.workers)
        except SettingsError as error:
            self._document.refuse(node.entries["path"], str(error))
            return None

    def _connection(self, draft: Draft, name: str, node: Node) -> None:
        entry = draft.connection(name)
        read = entry.get("driver")
        driver = self._document.choice(node.entries["driver"]) if "driver" in node.entries else read
        if driver not in schema.DRIVERS:
            self._document.read(node, schema.UnknownDriverSection, ["driver"])
            self._worker_groups(name, node)
            return
        section = self._document.read(node, schema.DRIVERS[driver], () if driver == read else ["url"])
        groups = self._worker_groups(name, node)
        if section is None:
            return
        given = self._given(section, node)
        if "workers" in given:
            given["workers"] = Value(groups, given["workers"].origin)
        if ("key" in given) != ("secret" in given):
            self._document.refuse(node, "must have both key and secret, or neither")
        draft.override(entry, given)
        self._claim_queues(entry, node)

    def _worker_groups(self, connection: str, node: Node) -> tuple[WorkerGroup, ...]:
        listed = node.entries.get("workers")
        if listed and not isinstance(listed.value, list):
            self._document.refuse(listed, "must be a list, such as [{queues: [high, low], timeout: 60}]")
        groups = []
        for item in listed.items if listed else ():
            if section := self._document.read(item, schema.WorkersSection):
                if not section.queues:
                    self._document.refuse(item.entries["queues"], "must have at least one queue")
                groups.append(WorkerGroup(connection=connection, **dict(section)))
        return tuple(groups)

    def _claim_queues(self, entry: Entry, node: Node) -> None:
        """Storage does not record a queue's connection, so only one on a store may list it."""
        for index, queue in enumerate(entry.get("queues") if entry.is_given("queues") else ()):
            item = node.entries["queues"].items[index]
            first = self._listed.setdefault((store_identity(entry), queue), item)
            if first is not item:
                cause = (
                    f"this queue is already listed for the same store, at {first.path} (line {first.line})"
                )
                self._document.refuse(item, cause)

    def _store(self, draft: Draft, kind: StoreKind, node: Node) -> None:
        entry = draft.store(kind)
        section = self._document.read(node, schema.STORES[kind], () if "url" in entry.keys else ["url"])
        if section is None:
            return
        given = self._given(section, node)
        if "url" in given:
            driver = "redis" if isinstance(given["url"].value, RedisAddress) else "database"
            if entry.get("driver") != driver:
                entry.keys = {"driver": Value(driver, given["url"].origin)}
        entry.keys |= given
        entry.optional = False
        if "table" in given and entry.get("driver") == "redis":
            self._document.refuse(node.entries["table"], "applies only to a store in a database")

    def _given(self, section: Section, node: Node) -> dict[str, Value]:
        values: Mapping[str, object] = dict(section)
        return {
            key: Value(values[key], self._document.place(item))
            for key, item in node.entries.items()
            if key in values
        }
