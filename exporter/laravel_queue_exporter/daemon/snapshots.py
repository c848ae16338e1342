"""Joins reports into one snapshot."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from laravel_queue_exporter import __version__
from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.parts import joined_parts
from laravel_queue_exporter.daemon.collector_set import CollectorSet
from laravel_queue_exporter.daemon.tenant_gaps import unseen_in
from laravel_queue_exporter.metrics.applications import applications_report
from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.model.snapshot import DeliveryView, Report, Snapshot, Unseen


def snapshot_of(reports: Sequence[Report]) -> Snapshot:
    parts = joined_parts(reports)
    return Snapshot(version=__version__, generated_at=time.time(), watched_seconds=None, **parts)


def measure(
    collectors: CollectorSet,
    other_reports: Sequence[Report],
    watched_seconds: float | None,
    deliveries: tuple[DeliveryView, ...] = (),
    add_earlier_totals: Callable[[Snapshot], Snapshot] = lambda snapshot: snapshot,
) -> tuple[Snapshot, Samples]:
    """The snapshot and its samples. A collector whose figures cannot be made into samples is marked down."""

    def attempt(check: Callable[[Report], object] | None) -> tuple[Snapshot, Samples]:
        reports = [*other_reports, *collectors.reports(check)]
        snapshot = add_earlier_totals(_complete(reports, collectors.context, watched_seconds, deliveries))
        return snapshot, samples_of(snapshot)

    try:
        return attempt(None)
    except Exception:  # noqa: BLE001 - the second attempt logs it, or raises it again
        return attempt(lambda report: samples_of(snapshot_of([report])))


def _complete(
    reports: Sequence[Report],
    context: CollectorContext,
    watched_seconds: float | None,
    deliveries: tuple[DeliveryView, ...],
) -> Snapshot:
    joined = snapshot_of([applications_report(context.settings), *reports])
    return replace(
        joined,
        watched_seconds=watched_seconds,
        deliveries=deliveries,
        # One cluster can be reached through several seeds.
        redis_servers=tuple({view.server: view for view in joined.redis_servers}.values()),
        overflows=context.caps.overflows(),
        settings=context.settings.origins,
        unseen=(*_blind_spots(context, joined), *unseen_in(reports, context.settings)),
    )


def _blind_spots(context: CollectorContext, joined: Report) -> Iterator[Unseen]:
    if not context.watched:
        yield Unseen(
            "A single run cannot show breaches, stalls, recent failures or the wait on Redis",
            "They need history. Use --watch, or use --url to ask a running daemon.",
        )
    # An entry speaks for its tenants, whether their failures are in its table or in their own.
    applications = [app for app in context.settings.applications if app.entry is None]
    per_tenant = {group.entry for group in context.settings.tenant_groups if group.template.failed_jobs}
    recorded = {view.application for view in joined.failed_jobs}  # Without a table, by Horizon.
    # An app's folder has a better reason to give.
    without = [app for app in applications if not (app.failed_jobs or app.folder or app.name in per_tenant)]
    if names := [app.name for app in without if app.name not in recorded and (app.named or not recorded)]:
        whose = "" if len(applications) == 1 else f" for {', '.join(names)}"
        yield Unseen(
            f"Failed jobs are not monitored{whose}",
            "No failed_jobs table is set. Set --database-url, or `failed_jobs` in the config file.",
        )
