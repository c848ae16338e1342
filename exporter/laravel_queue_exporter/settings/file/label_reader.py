"""Reads an application's `labels`."""

import re

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.settings import values
from laravel_queue_exporter.settings.drafts.setting import Setting
from laravel_queue_exporter.settings.file.document import Document, Node

MAX_LABELS = 20
MAX_CHARACTERS = 128

# The labels of the exporter's series and alerts, and those that Prometheus adds to them.
RESERVED = frozenset((
    "appendfsync", "appendonly", "application", "at_risk", "balance", "check", "connection",
    "exception_class", "host", "job_class", "kind", "label", "maxmemory_policy", "method", "queue", "reason",
    "receiver", "server", "severity", "source", "state", "supervisor", "timeout", "version",
    "alertname", "alertstate", "exporter", "instance", "job", "le", "pod", "quantile",
))  # fmt: skip


def read_labels(document: Document, node: Node | None) -> dict[str, Setting[str]]:
    """Sorted by name."""
    entries = document.mapping(node)
    if node and len(entries) > MAX_LABELS:
        document.refuse(node, f"must have at most {MAX_LABELS} labels")
    labels = {}
    for name, entry in sorted(entries.items()):
        if fault := _fault_in_name(name):
            document.refuse(entry, fault)
        elif value := document.value(entry, _parse_value):
            labels[name] = Setting(value, str(entry.place))
    return labels


def label_names(applications: Node | None) -> tuple[str, ...]:
    """The names alone, which need no variable to be set. `read_labels` reports the wrong ones."""
    entries = applications.entries.values() if applications else ()
    names = {name for entry in entries for name in entry["labels"].entries}
    return tuple(sorted(name for name in names if not _fault_in_name(name)))


def _fault_in_name(name: str) -> str | None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        return "a label's name must be letters, digits and _, and must not start with a digit"
    if len(name) > MAX_CHARACTERS:
        return f"a label's name must be at most {MAX_CHARACTERS} characters"
    if name.startswith("__"):
        return "Prometheus reserves the names that start with __; choose another"
    if name.lower() in {"inf", "nan", "without"}:
        return f"PromQL cannot name this label; choose another name, such as app_{name}"
    if name in RESERVED:
        return f"the exporter or Prometheus sets this label; choose another name, such as app_{name}"
    return None


def _parse_value(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise SettingsError(f"must be at most {MAX_CHARACTERS} characters")
    # Prometheus takes an empty value to mean that there is no such label.
    return values.parse_name(text)
