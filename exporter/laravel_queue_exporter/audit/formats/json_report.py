"""`audit --format json`."""

import json
import math

from laravel_queue_exporter.model.findings import AuditResult, Location


def json_report(result: AuditResult) -> str:
    document = {
        "default_connection": result.default_connection,
        "connections": {
            one.name: {
                "driver": one.driver,
                "queue": one.queue,
                "retry_after": one.retry_after,
                "prefix": one.prefix,
                "in_use": one.in_use,
            }
            for one in result.connections
        },
        "findings": [
            {
                "check": finding.check,
                "severity": finding.severity,
                "cause": finding.cause,
                "message": finding.message,
                "fix": finding.fix,
                "numbers": {name: n if math.isfinite(n) else None for name, n in finding.numbers.items()},
                "locations": [_location(location) for location in finding.locations],
            }
            for finding in result.findings
        ],
        "unknown": [
            {
                "what": gap.what,
                "why": gap.why,
                "locations": [_location(location) for location in gap.locations],
                "accepted": gap.accepted,
            }
            for gap in result.unknown
        ],
        "ignored": result.ignored,
        "baselined": result.baselined,
        "unused_ignores": [str(place) for place in result.unused_ignores],
    }
    return json.dumps(document, indent=2)


def _location(location: Location) -> dict[str, object]:
    place = location.place
    return {"file": place.file, "line": place.line, "subject": location.subject, "note": location.note}
