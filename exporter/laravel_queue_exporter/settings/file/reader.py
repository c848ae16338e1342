"""Turns the sections of a config file into Settings."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import (
    Application,
    Connection,
    FailedJobsTable,
    Limits,
    Origin,
    Settings,
)
from laravel_queue_exporter.settings.file import schema
from laravel_queue_exporter.settings.file.document import Document
from laravel_queue_exporter.settings.file.tree import Node
from laravel_queue_exporter.settings.file.variables import substitute
from laravel_queue_exporter.settings.origins import connection_origins, failed_jobs_origins


def read_config_file(file: Path, environment: Mapping[str, str]) -> tuple[Settings, dict[str, str]]:
    """The file's settings with the origins of its applications, and the place of each other key."""
    document = Document(file, environment)
    entries = document.root.entries
    top = document.read(document.root, schema.TopSection)
    limits = document.read(entries.get("limits"), schema.LimitsSection) or schema.LimitsSection()
    reader = _ApplicationReader(document)
    named = document.named(entries.get("applications"), "application")
    applications = tuple(reader.application(name, node) for name, node in named.items())
    document.raise_mistakes()
    assert top is not None  # noqa: S101 - it is None only after a mistake

    defaults = Settings(applications=())
    settings = Settings(
        applications=applications,
        listen=top.listen or defaults.listen,
        interval=top.interval or defaults.interval,
        state_dir=top.state_dir,
        limits=Limits(queues=limits.queues, job_classes=limits.job_classes),
        origins=tuple(reader.origins),
    )
    nodes = [*entries.values(), *(entries["limits"].entries.values() if "limits" in entries else ())]
    return settings, {node.path: document.place(node) for node in nodes}


class _ApplicationReader:
    """Leaves out whatever is wrong, once the document has been told of it."""

    def __init__(self, document: Document) -> None:
        self.origins: list[Origin] = []
        self._document = document
        self._listed: dict[tuple[object, str], Node] = {}

    def application(self, name: str, node: Node) -> Application:
        self._document.read(node, schema.ApplicationSection)
        named = self._document.named(node.entries.get("connections"), "connection")
        connections = [self._connection(name, key, entry) for key, entry in named.items()]
        return Application(
            name=name,
            connections=tuple(filter(None, connections)),
            failed_jobs=self._failed_jobs(name, node.entries.get("failed_jobs")),
        )

    def _connection(self, application: str, name: str, node: Node) -> Connection | None:
        kind = schema.DRIVERS.get(self._driver(node))
        if kind is None:
            self._document.read(node, schema.UnknownDriverSection)
            return None
        section = self._document.read(node, kind)
        if section is None:
            return None
        connection = section.connection(name)
        self._claim_queues(connection, node)
        self.origins += connection_origins(application, connection, self._document.origin_in(node))
        return connection

    def _driver(self, node: Node) -> str:
        driver = node.entries.get("driver")
        if driver and isinstance(driver.value, str):
            with suppress(SettingsError):  # reported when the section is read
                return substitute(driver.value, self._document.environment)
        return ""

    def _claim_queues(self, connection: Connection, node: Node) -> None:
        """Storage does not record a queue's connection, so only one on a store may list it."""
        address = connection.address
        store = (address.server_identity, address.port, address.database, connection.prefix, connection.table)
        for index, queue in enumerate(connection.queues):
            item = node.entries["queues"].items[index]
            first = self._listed.setdefault((store, queue), item)
            if first is not item:
                cause = (
                    f"this queue is already listed for the same store, at {first.path} (line {first.line})"
                )
                self._document.refuse(item, cause)

    def _failed_jobs(self, application: str, node: Node | None) -> FailedJobsTable | None:
        section = self._document.read(node, schema.FailedJobsSection)
        if node is None or section is None:
            return None
        table = FailedJobsTable(address=section.url, table=section.table)
        self.origins += failed_jobs_origins(application, table, self._document.origin_in(node))
        return table
