"""Reads the app's ignore file."""

from pathlib import Path
from typing import Annotated

from laravel_queue_exporter.audit.catalogue import CHECKS
from laravel_queue_exporter.audit.waivers import Ignore
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.facts import Place
from laravel_queue_exporter.settings.file.document import Document, Section, value_in_document
from laravel_queue_exporter.settings.values import did_you_mean


def _text(text: str, _: Document) -> str:
    if not text.strip():
        raise SettingsError("must not be empty")
    return " ".join(text.split())


def _check_id(text: str, _: Document) -> str:
    ids = [check.id for check in CHECKS]
    if text not in ids:
        raise SettingsError(f"is not the id of a check{did_you_mean(text, ids)}")
    return text


class _File(Section):
    ignore: object


class _Entry(Section):
    check: Annotated[str | None, value_in_document(_check_id)] = None
    unknown: Annotated[str | None, value_in_document(_text)] = None
    subject: Annotated[str | None, value_in_document(_text)] = None
    file: Annotated[str | None, value_in_document(_text)] = None
    reason: Annotated[str, value_in_document(_text)]


def read_ignores(file: Path) -> list[Ignore]:
    """Raises SettingsError with the line of each mistake."""
    document = Document(file, environment={})
    document.read(document.root, _File)
    listed = document.root.entries.get("ignore")
    if listed and listed.value is not None and not isinstance(listed.value, list):
        document.refuse(listed, "must be a list, with a dash before each entry")
    ignores = []
    for node in listed.items if listed else ():
        if entry := document.read(node, _Entry):
            if (entry.check is None) == (entry.unknown is None):
                document.refuse(node, "must have either check or unknown")
            ignores.append(Ignore(place=Place(file.name, node.line), **dict(entry)))
    document.raise_mistakes()
    return ignores
