"""Turns the sections of a config file into Settings."""

from collections.abc import Collection, Mapping
from pathlib import Path

from laravel_queue_exporter.model.alert_terms import Vocabulary
from laravel_queue_exporter.model.settings import (
    Application,
    Connection,
    FailedJobsTable,
    Limits,
    Origin,
    Part,
    Settings,
)
from laravel_queue_exporter.settings.file import schema
from laravel_queue_exporter.settings.file.alerts_reader import AlertsReader
from laravel_queue_exporter.settings.file.document import Document
from laravel_queue_exporter.settings.file.tree import Node
from laravel_queue_exporter.settings.origins import connection_origins, failed_jobs_origins


def read_config_file(
    file: Path, environment: Mapping[str, str], vocabulary: Vocabulary, parts: Collection[Part]
) -> tuple[Settings, dict[str, str]]:
    """The file's settings with the origins of its sections, and the place of each other key."""
    document = Document(file, environment)
    entries = document.root.entries
    watching = "applications" in parts
    top = document.read(document.root, schema.WatchingTopSection if watching else schema.TopSection)
    limits = document.read(entries.get("limits"), schema.LimitsSection) or schema.LimitsSection()
    reader = _ApplicationReader(document)
    named = document.named(entries.get("applications"), "application") if watching else {}
    applications = tuple(reader.application(name, node) for name, node in named.items())
    alerts = AlertsReader(document, vocabulary)
    rules = alerts.rules()
    receivers = alerts.receivers() if "receivers" in parts else ()
    heartbeat = alerts.heartbeat() if "receivers" in parts else None
    document.raise_mistakes()
    assert top is not None  # noqa: S101 - it is None only after a mistake

    if top.external_url:
        alerts.origins.append(
            Origin("external_url", top.external_url, document.place(entries["external_url"]))
        )
    defaults = Settings(applications=())
    settings = Settings(
        applications=applications,
        listen=top.listen or defaults.listen,
        interval=top.interval or defaults.interval,
        state_dir=top.state_dir,
        limits=Limits(queues=limits.queues, job_classes=limits.job_classes),
        alert_rules=rules,
        receivers=receivers,
        heartbeat=heartbeat,
        external_url=top.external_url,
        origins=(*reader.origins, *alerts.origins),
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
        kind = schema.DRIVERS.get(self._document.choice(node.entries.get("driver")))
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
