"""Turns the sections of a config file into Settings."""

from collections.abc import Collection, Mapping
from pathlib import Path

from laravel_queue_exporter.model.alert_terms import Vocabulary
from laravel_queue_exporter.model.settings import Limits, Origin, Part, Settings
from laravel_queue_exporter.settings.file import schema
from laravel_queue_exporter.settings.file.alerts_reader import AlertsReader
from laravel_queue_exporter.settings.file.application_reader import ApplicationReader
from laravel_queue_exporter.settings.file.document import Document
from laravel_queue_exporter.settings.file.web_reader import read_web, scheme_alone


def read_config_file(
    file: Path, environment: Mapping[str, str], vocabulary: Vocabulary, parts: Collection[Part]
) -> tuple[Settings, dict[str, str]]:
    """The file's settings with the origins of its sections, and the place of each other key."""
    document = Document(file, environment)
    entries = document.root.entries
    watching = "applications" in parts
    top = document.read(document.root, schema.WatchingTopSection if watching else schema.TopSection)
    limits = document.read(entries.get("limits"), schema.LimitsSection) or schema.LimitsSection()
    reader = ApplicationReader(document)
    named = document.named(entries.get("applications"), "application") if watching else {}
    applications = tuple(reader.application(name, node) for name, node in named.items())
    alerts = AlertsReader(document, vocabulary)
    rules = alerts.rules()
    receivers = alerts.receivers() if "receivers" in parts else ()
    heartbeat = alerts.heartbeat() if "receivers" in parts else None
    web_node = entries.get("web")
    web, web_origins = read_web(document, web_node) if "web" in parts else (scheme_alone(web_node), [])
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
        web=web,
        interval=top.interval or defaults.interval,
        state_dir=top.state_dir,
        limits=Limits(queues=limits.queues, job_classes=limits.job_classes),
        alert_rules=rules,
        receivers=receivers,
        heartbeat=heartbeat,
        external_url=top.external_url,
        origins=(*web_origins, *reader.origins, *alerts.origins),
    )
    nodes = [*entries.values(), *(entries["limits"].entries.values() if "limits" in entries else ())]
    return settings, {node.path: document.place(node) for node in nodes}
