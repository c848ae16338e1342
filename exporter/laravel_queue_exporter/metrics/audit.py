"""The metrics of the audit of an app's folder."""

from laravel_queue_exporter.metrics.metric import PREFIX, Metric

AUDIT_METRICS = (
    Metric(
        PREFIX + "audit_findings",
        "Number of audit findings in the app's folder, without ignored ones. "
        "A check with no findings is absent.",
        ("application", "check", "severity"),
        lambda snapshot: [
            ((audit.application, one.check, one.severity), one.count)
            for audit in snapshot.audits
            for one in audit.findings
        ],
    ),
    Metric(
        PREFIX + "audit_unknowns",
        "Number of things that the audit could not evaluate. They never count as passed.",
        ("application",),
        lambda snapshot: [((audit.application,), audit.unknown) for audit in snapshot.audits],
    ),
)
