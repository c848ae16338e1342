"""Joins reports into one snapshot."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import chain
from typing import Any

from laravel_queue_exporter import __version__
from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.model.snapshot import Report, Snapshot, Unseen


def join_reports(reports: Sequence[Report]) -> Snapshot:
    parts: dict[str, Any] = {
        part.name: tuple(chain.from_iterable(getattr(report, part.name) for report in reports))
        for part in fields(Report)
    }
    return Snapshot(version=__version__, generated_at=time.time(), watched_seconds=None, **parts)


def take_snapshot(
    reports: Sequence[Report], context: CollectorContext, watched_seconds: float | None
) -> Snapshot:
    joined = join_reports(reports)
    return replace(
        joined,
        watched_seconds=watched_seconds,
        # One cluster can be reached through several seeds.
        redis_servers=tuple({view.server: view for view in joined.redis_servers}.values()),
        overflows=context.caps.overflows(),
        settings=context.settings.origins,
        unseen=(*_blind_spots(context, joined), *joined.unseen),
    )


def _blind_spots(context: CollectorContext, joined: Report) -> Iterator[Unseen]:
    if not context.watched:
        yield Unseen(
            "Breaches, stalls, recent failures, and the wait on Redis",
            "they need history, and this is one look; use --watch, or --url to ask a running daemon",
        )
    applications = context.settings.applications
    recorded = {view.application for view in joined.failed_jobs}  # Without a table, by Horizon.
    # An app's folder has a better reason to give.
    without = [app for app in applications if app.failed_jobs is None and app.folder is None]
    if names := [app.name for app in without if app.name not in recorded and (app.named or not recorded)]:
        yield Unseen(
            "Failures" if len(applications) == 1 else f"The failures of {', '.join(names)}",
            "no failed_jobs table is set; give --database-url, or `failed_jobs` in the config file",
        )
