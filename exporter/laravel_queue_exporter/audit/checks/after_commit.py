"""Jobs that can start before the transaction that dispatched them commits."""

from laravel_queue_exporter.audit.audited_app import AuditedApp
from laravel_queue_exporter.audit.violation import CheckResults, Violation, place_of
from laravel_queue_exporter.model.facts import value_of
from laravel_queue_exporter.model.findings import Location

_SINCE_LARAVEL = (8, 19, 0)


def after_commit_off(app: AuditedApp) -> CheckResults:
    if (value_of(app.config.versions.laravel) or _SINCE_LARAVEL) < _SINCE_LARAVEL:
        return
    for connection in app.usage.connections:
        if value_of(connection.after_commit) is False:
            yield Violation(
                cause="after_commit",
                at=Location(place_of(connection.after_commit, connection), connection.name),
                message=f"Connection {connection.name} has after_commit off. A job that is dispatched inside "
                "a transaction can start before its rows are committed.",
                fix="Set 'after_commit' => true if jobs fail with ModelNotFoundException just after "
                "dispatch.",
            )
