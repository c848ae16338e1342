"""What the settings alone have to report: each app's audit, and what could not be read from its folder."""

from collections import Counter

from laravel_queue_exporter.model.audit_view import AuditView, CheckCount
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import AppFolder, Application, Settings
from laravel_queue_exporter.model.snapshot import Report, Unseen


def app_reports(settings: Settings) -> list[Report]:
    return [_report(application) for application in settings.applications]


def _report(application: Application) -> Report:
    unseen = tuple(Unseen(unread.what, unread.why, unread.hides_jobs) for unread in application.unread)
    try:
        audits = (_audit(application.name, application.folder),) if application.folder else ()
    except SettingsError as error:
        # Findings that the team has waived must not come back because of a typing mistake.
        why = "; ".join(str(error).splitlines())
        return Report(unseen=(*unseen, Unseen(f"The audit of {application.name} did not run", why)))
    return Report(audits=audits, unseen=unseen)


def _audit(application: str, folder: AppFolder) -> AuditView:
    from laravel_queue_exporter.audit.auditor import audit_app
    from laravel_queue_exporter.audit.ignore_file import read_ignores
    from laravel_queue_exporter.audit.waivers import IGNORE_FILE

    ignore_file = folder.facts.config.folder / IGNORE_FILE
    result = audit_app(folder.facts, read_ignores(ignore_file) if ignore_file.is_file() else ())
    counts = Counter((finding.check, finding.severity) for finding in result.findings)
    worst = {finding.check: finding for finding in reversed(result.findings)}
    return AuditView(
        application=application,
        findings=tuple(
            CheckCount(
                check=check,
                severity=severity,
                count=count,
                message=worst[check].message,
                place=str(worst[check].locations[0].place),
            )
            for (check, severity), count in counts.items()
        ),
        unknown=sum(not gap.accepted for gap in result.unknown),
    )
