"""Sorts and filters a snapshot for the templates."""

from typing import NamedTuple

from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.presentation.leases import (
    latest_breaches,
    latest_unverified,
    ranked_leases,
    recent_breaches,
    reserved_jobs,
)
from laravel_queue_exporter.presentation.long_lists import (
    applications_with_details,
    unseen_in_brief,
    with_details_of,
)
from laravel_queue_exporter.presentation.queue_names import QueueNames
from laravel_queue_exporter.presentation.queues import (
    proposals,
    ranked_queues,
    short_of_workers,
    working_queues,
)
from laravel_queue_exporter.presentation.sources import SourceFacts, outages
from laravel_queue_exporter.web.page.ladders import ladders_of
from laravel_queue_exporter.web.page.selection import SHOWN, Selection
from laravel_queue_exporter.web.page.templating import render
from laravel_queue_exporter.web.page.verdict import each_kind_first, queues_unreadable, verdict_of

# The shortest time axis. A new daemon's few minutes would be too small to see on an axis of an hour.
_MIN_CHART_MINUTES = 10


class Totals(NamedTuple):
    """Totals over all queues. They are all None (unknown) while any store of queues cannot be read."""

    ready: int | None = None
    reserved: int | None = None
    longest_wait: float | None = None
    breaches: int | None = None


def status_page(snapshot: Snapshot, selection: Selection) -> bytes:
    """Renders the page. The filter applies to queues and their jobs, and never hides an alert."""
    names = QueueNames(snapshot)
    verdict = verdict_of(snapshot, names)
    ranked = [queue for queue in ranked_queues(snapshot) if selection.matches(queue.view)]
    queues = tuple(queue.view for queue in ranked)
    workers = sorted(working_queues(queues), key=lambda queue: not short_of_workers(queue))
    failures = [(table, each) for table in snapshot.failed_jobs for each in table.failures if each.total]
    failures.sort(key=lambda pair: (-pair[1].recent, -pair[1].total))
    detailed = sorted(applications_with_details(snapshot), key=lambda name: not selection.matches_name(name))
    applications, facts = selection.listing("applications", detailed), SourceFacts(snapshot)
    return render(
        "status.html",
        snapshot=with_details_of(snapshot, applications.rows),
        applications=applications,
        source_facts=facts,
        sources=selection.listing("sources", facts.readable(SHOWN["sources"])),
        settings=selection.listing("settings", snapshot.settings),
        unseen=list(unseen_in_brief(snapshot)),
        selection=selection,
        names=names,
        verdict=verdict,
        totals=_totals(snapshot),
        outages=outages(snapshot),
        alerts=selection.listing("alerts", each_kind_first(snapshot.problems, verdict.lead)),
        queues=selection.listing("queues", ranked),
        minutes=max([_MIN_CHART_MINUTES, *(len(queue.backlog_by_minute) for queue in queues)]),
        jobs=selection.listing("jobs", ranked_leases(queues)),
        reserved=reserved_jobs(queues),
        breaches=selection.listing("breaches", latest_breaches(queues)),
        recent_breaches=recent_breaches(queues),
        unverified=selection.listing("unverified", latest_unverified(queues)),
        ladders=selection.listing("timers", ladders_of(queues)),
        proposals=proposals(queues),
        workers=selection.listing("workers", workers),
        failures=selection.listing("failures", failures),
    )


def waiting_page() -> bytes:
    return render("waiting.html")


def _totals(snapshot: Snapshot) -> Totals:
    if queues_unreadable(snapshot):
        return Totals()
    queues = snapshot.queues
    waits = [queue.wait_seconds for queue in queues]
    longest = max(filter(None, waits), default=None if None in waits else 0)
    return Totals(sum(q.ready for q in queues), reserved_jobs(queues), longest, recent_breaches(queues))
