"""Reads the app's ignore file."""

from pathlib import Path

from laravel_queue_exporter.audit.catalogue import CHECKS
from laravel_queue_exporter.audit.waivers import Ignore
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.facts import Place
from laravel_queue_exporter.settings.file.document import Document, Section
from laravel_queue_exporter.settings.values import did_you_mean


def _text(text: str) -> str:
    if not text.strip():
        raise SettingsError("must not be empty")
    return " ".join(text.split())


def _check_id(text: str) -> str:
    ids = [check.id for check in CHECKS]
    if text not in ids:
        raise SettingsError(f"is not the id of a check{did_you_mean(text, ids)}")
    return text


def _read_entry(section: Section, place: Place) -> Ignore:
    section.require("reason")
    ignore = Ignore(
        place=place,
        check=section.read("check", _check_id),
        unknown=section.read("unknown", _text),
        subject=section.read("subject", _text),
        file=section.read("file", _text),
        reason=section.read_or("reason", _text, ""),
    )
    if section.is_valid and (ignore.check is None) == (ignore.unknown is None):
        section.refuse("must have either check or unknown")
    return ignore


def read_ignores(file: Path) -> list[Ignore]:
    """Raises SettingsError with the line of each mistake."""
    document = Document(file, environment=None)
    top = document.section(document.root)
    top.require("ignore")
    ignores = [
        _read_entry(section, Place(file.name, section.node.line))
        for section in document.sections(top.child("ignore"))
        if section.node
    ]
    document.raise_mistakes()
    return ignores
