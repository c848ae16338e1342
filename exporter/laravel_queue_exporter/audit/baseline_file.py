"""Reads and writes a baseline: the findings that an app already had."""

import json
from pathlib import Path
from typing import Literal

import msgspec

from laravel_queue_exporter.audit.waivers import BaselineEntry
from laravel_queue_exporter.model.errors import UserError
from laravel_queue_exporter.model.findings import AuditResult

MAX_BYTES = 16 * 1024 * 1024
_ADVICE = "Give a file that was made by --write-baseline."


class _Baseline(msgspec.Struct):
    version: Literal[1]
    entries: list[BaselineEntry]


def read_baseline(file: Path) -> frozenset[BaselineEntry]:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UserError(f"{file}: is larger than {MAX_BYTES >> 20} MiB. {_ADVICE}")
        return frozenset(msgspec.convert(json.loads(content), _Baseline).entries)
    except OSError as error:
        raise UserError(f"{file}: cannot be read: {error.strerror}") from None
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise UserError(f"{file}: is not a baseline ({error}). {_ADVICE}") from None


def write_baseline(file: Path, result: AuditResult) -> frozenset[BaselineEntry]:
    entries = frozenset(
        BaselineEntry(finding.check, finding.cause, location.subject)
        for finding in result.findings
        for location in finding.locations
    )
    document = msgspec.to_builtins(_Baseline(1, sorted(entries)))
    try:
        file.write_text(json.dumps(document, indent=2) + "\n")
    except OSError as error:
        raise UserError(f"{file}: cannot be written: {error.strerror}") from None
    return entries
