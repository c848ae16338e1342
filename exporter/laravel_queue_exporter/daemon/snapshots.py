"""Joins the reports of all sources into one snapshot."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import chain
from typing import Any

from laravel_queue_exporter import __version__
from laravel_queue_exporter.daemon.source import Source, Surroundings
from laravel_queue_exporter.model.snapshot import Report, Snapshot, Unseen


def take_snapshot(
    sources: Sequence[Source], surroundings: Surroundings, watched_seconds: float | None
) -> Snapshot:
    reports = [source.report() for source in sources]
    parts: dict[str, Any] = {
        part.name: tuple(chain.from_iterable(getattr(report, part.name) for report in reports))
        for part in fields(Report)
    }
    parts["unseen"] = (*_blind_spots(surroundings), *parts["unseen"])
    return Snapshot(
        version=__version__,
        generated_at=time.time(),
        watched_seconds=watched_seconds,
        overflows=surroundings.caps.overflows(),
        settings=surroundings.settings.origins,
        **parts,
    )


def _blind_spots(surroundings: Surroundings) -> Iterator[Unseen]:
    if not surroundings.watched:
        yield Unseen(
            "Breaches, stalls, recent failures, and the wait on Redis",
            "they need history, and this is one look; use --watch, or --url to ask a running daemon",
        )
    if names := [app.name for app in surroundings.settings.applications if app.failed_jobs is None]:
        yield Unseen(
            "Failures"
            if len(surroundings.settings.applications) == 1
            else f"The failures of {', '.join(names)}",
            "no failed_jobs table is set; give --database-url, or `failed_jobs` in the config file",
        )
