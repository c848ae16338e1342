"""The metrics of the audit of an app's folder."""

from laravel_queue_exporter.metrics.metric import PREFIX, Metric

AUDIT_METRICS = (
    Metric(
        PREFIX + "audit_findings",
        "Findings of the audit of the app's folder, less those that it ignores. A check with none is absent.",
        ("application", "check", "severity"),
        lambda snapshot: [
            ((audit.application, one.check, one.severity), one.count)
            for audit in snapshot.audits
            for one in audit.findings
        ],
    ),
    Metric(
        PREFIX + "audit_unknowns",
        "Things that the audit could not evaluate, which never count as passed.",
        ("application",),
        lambda snapshot: [((audit.application,), audit.unknown) for audit in snapshot.audits],
    ),
)
