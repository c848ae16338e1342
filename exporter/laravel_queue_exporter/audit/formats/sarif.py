"""`audit --format sarif`: SARIF 2.1.0, for code scanning."""

import hashlib
import json
import os
from pathlib import Path
from urllib.parse import quote

from laravel_queue_exporter import __version__
from laravel_queue_exporter.audit.catalogue import CHECKS
from laravel_queue_exporter.audit.formats.checkout import path_in_checkout
from laravel_queue_exporter.model.findings import AuditResult, Finding, Location

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "info": "note"}


def sarif_report(result: AuditResult, app_folder: Path) -> str:
    rules = [
        {
            "id": check.id,
            "shortDescription": {"text": check.title},
            "defaultConfiguration": {"level": _LEVELS[check.severity]},
        }
        for check in CHECKS
    ]
    not_evaluated = [
        {
            "level": "warning" if gap.hides_lease else "note",
            "message": _message(f"Not evaluated: {gap.what}: {gap.why}"),
            "locations": [_location(location, app_folder) for location in gap.locations],
        }
        for gap in result.unknown
    ]
    run = {
        "tool": {"driver": {"name": "laravel-queue-exporter", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": not_evaluated}],
        "results": [_result(finding, app_folder) for finding in result.findings],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(finding: Finding, app_folder: Path) -> dict[str, object]:
    identity = hashlib.sha256(os.fsencode(f"{finding.check}\n{finding.cause}")).hexdigest()
    return {
        "ruleId": finding.check,
        "level": _LEVELS[finding.severity],
        "message": _message(f"{finding.message} Fix: {finding.fix}"),
        "locations": [_location(location, app_folder) for location in finding.locations],
        "partialFingerprints": {"cause/v1": identity},
    }


def _location(location: Location, app_folder: Path) -> dict[str, object]:
    path = path_in_checkout(app_folder, location.place)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path))
    physical = {"artifactLocation": {"uri": uri}, "region": {"startLine": max(location.place.line, 1)}}
    label = f"{location.subject} {location.note}".strip()
    return {"physicalLocation": physical} | ({"message": _message(label)} if label else {})


def _message(text: str) -> dict[str, str]:
    """In a SARIF message `{0}` is a placeholder and `[a](b)` is a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}
