"""Says which of an app's tables are in its tenants' databases, where one address cannot show them."""

from collections.abc import Iterator

from laravel_queue_exporter.model.settings import StoreKind, Unread
from laravel_queue_exporter.settings.drafts.application import ApplicationDraft

_RECORDS: dict[StoreKind, str] = {"failed_jobs": "Failed jobs", "batches": "Batches"}


def unread_tenant_tables(application: str, draft: ApplicationDraft) -> Iterator[Unread]:
    for name, connection in draft.connections.items():
        if package := connection.store.tenancy_package:
            what = f"Jobs of {application}/{name} can sit in tenant tables that are not monitored"
            yield Unread(what, _advice(package), hides_jobs=True)
    for kind, subject in _RECORDS.items():
        if package := draft.store(kind).tenancy_package:
            what = f"{subject} of {application} can sit in tenant tables that are not monitored"
            yield Unread(what, _advice(package))


def _advice(package: str) -> str:
    return (
        f"The app uses {package}, which can point this table at each tenant's own database. "
        'Set `databases: "tenant*"` in the config file, with the pattern of your names, '
        "or `schemas` for PostgreSQL schemas."
    )
