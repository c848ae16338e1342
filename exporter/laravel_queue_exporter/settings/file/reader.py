"""Reads the top level of a config file into Settings."""

from collections.abc import Collection, Mapping
from pathlib import Path

from laravel_queue_exporter.model.alert_terms import Vocabulary
from laravel_queue_exporter.model.settings import Limits, Origin, Part, Settings
from laravel_queue_exporter.settings import values
from laravel_queue_exporter.settings.addresses import parse_listen
from laravel_queue_exporter.settings.file.alert_values import parse_external_url
from laravel_queue_exporter.settings.file.alerts_reader import AlertsReader
from laravel_queue_exporter.settings.file.application_reader import ApplicationReader
from laravel_queue_exporter.settings.file.document import Document, Section
from laravel_queue_exporter.settings.file.label_reader import label_names
from laravel_queue_exporter.settings.file.web_reader import read_web, read_web_scheme

_DEFAULTS = Settings(applications=())


def read_config_file(
    file: Path, environment: Mapping[str, str], vocabulary: Vocabulary, parts: Collection[Part]
) -> tuple[Settings, dict[str, str]]:
    """The file's settings, and the place of each key at the top level or under `limits`, by key path."""
    document = Document(file, environment)
    top = document.section(document.root)
    listen = top.read_or("listen", parse_listen, _DEFAULTS.listen)
    interval = top.read_or("interval", values.parse_interval, _DEFAULTS.interval)
    state_dir = top.read("state_dir", document.parse_path)
    external_url = top.read("external_url", parse_external_url)
    web_node = top.child("web")
    web, web_origins = read_web(document, web_node) if "web" in parts else (read_web_scheme(web_node), [])
    limits = _read_limits(document.section(top.child("limits")))
    labels = label_names(document.root["applications"])
    alerts = AlertsReader(document.section(top.child("alerts")), vocabulary, labels)
    rules = alerts.rules()
    receivers = alerts.receivers() if "receivers" in parts else ()
    heartbeat = alerts.heartbeat() if "receivers" in parts else None
    applications_node, reader = top.child("applications"), ApplicationReader(document)
    if "applications" in parts:
        top.require("applications")
    named = document.named(applications_node, "application") if "applications" in parts else {}
    applications = tuple(reader.application(name, node) for name, node in named.items())
    document.raise_mistakes()

    origins = [*web_origins, *reader.origins, *alerts.origins]
    if external_url:
        origins.append(Origin("external_url", external_url, top.origin("external_url")))
    settings = Settings(
        applications=applications,
        listen=listen,
        web=web,
        interval=interval,
        state_dir=state_dir,
        limits=limits,
        alert_rules=rules,
        label_names=labels,
        receivers=receivers,
        heartbeat=heartbeat,
        external_url=external_url,
        origins=tuple(origins),
    )
    nodes = (*document.root.entries.values(), *document.root["limits"].entries.values())
    return settings, {node.path: str(node.place) for node in nodes}


def _read_limits(section: Section) -> Limits:
    return Limits(
        queues=section.read_or("queues", values.parse_limit, _DEFAULTS.limits.queues),
        job_classes=section.read_or("job_classes", values.parse_limit, _DEFAULTS.limits.job_classes),
        sql_connections=section.read_or(
            "sql_connections", values.parse_limit, _DEFAULTS.limits.sql_connections
        ),
    )
