"""The snapshot for a listener that anyone may reach: no settings, and no file paths."""

import re
from collections.abc import Callable, Container
from dataclasses import replace
from functools import partial
from typing import TypeVar

import msgspec

from laravel_queue_exporter.model.audit_view import AuditView
from laravel_queue_exporter.model.snapshot import Snapshot, Unseen

_Part = TypeVar("_Part")

_HIDDEN = "(path hidden)"
_START = r"""(?<![^\s'"`(=\0])(?!\w+://[^/])"""  # Of a word that is not a host's URL.
_WORD = r"""[^\s'"`(),;]+"""
# A space is taken to be inside a path if the next word has a slash too.
_ABSOLUTE = rf"(?:\w+://|~|\.\.?)?/{_WORD}(?: {_WORD}/{_WORD})*(?<![.:])"
_RELATIVE = r"(?:[\w.-]+/)+[\w.-]*\.(?:php|env|conf|ini|service|sh|ya?ml|json|pem|sock|sqlite|db)\b(?::\d+)?"
_PATH = re.compile(f"{_START}(?:{_ABSOLUTE}|{_RELATIVE})")
_PLACE = re.compile(rf"{_START}{_WORD}:\d+\b")
_IN_FOLDER = re.compile(r" in .*")
# Every Laravel app has these, and advice names them.
_DEFAULT_FILES = {f"config/{name}.php" for name in ("queue", "horizon", "database", "cache")}


def public_snapshot(snapshot: Snapshot) -> Snapshot:
    """Goes through every text, so that a new field is covered too. Queues hold only names and figures."""
    servers = {source.server for source in snapshot.sources}
    # Only where an app's files are spoken of: elsewhere `tenant:42` is a queue.
    without_places = partial(_hide, _PLACE, servers)
    narrowed = replace(
        snapshot,
        settings=(),
        queues=(),
        unseen=tuple(_rewritten(_without_folder(each), without_places) for each in snapshot.unseen),
        audits=tuple(_rewritten(_without_lines(each), without_places) for each in snapshot.audits),
    )
    sockets = sorted(server for server in servers if server.startswith("/"))

    def without_paths(text: str) -> str:
        # Backwards, as one path may begin another.
        for number, path in reversed(list(enumerate(sockets, start=1))):
            text = text.replace(path, f"socket {number}")
        return _hide(_PATH, _DEFAULT_FILES, text) if "/" in text else text

    return replace(_rewritten(narrowed, without_paths), queues=snapshot.queues)


def _without_folder(unseen: Unseen) -> Unseen:
    """An app's folder is named as it was typed, so it need not look like a path. It ends the text."""
    return replace(unseen, what=_IN_FOLDER.sub(f" in {_HIDDEN}", unseen.what))


def _without_lines(audit: AuditView) -> AuditView:
    return replace(audit, findings=tuple(replace(each, place=_HIDDEN) for each in audit.findings))


def _hide(pattern: re.Pattern[str], spared: Container[str], text: str) -> str:
    return pattern.sub(lambda found: found[0] if found[0] in spared else _HIDDEN, text)


def _rewritten(part: _Part, rewrite: Callable[[str], str]) -> _Part:
    def visit(value: object) -> object:
        if isinstance(value, dict):
            return {key: visit(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [visit(each) for each in value]
        return rewrite(value) if isinstance(value, str) else value

    return msgspec.convert(visit(msgspec.to_builtins(part)), type(part))
