"""Keeps a report readable when there are hundreds of applications."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from laravel_queue_exporter.model.snapshot import Snapshot, Unseen
from laravel_queue_exporter.presentation.queues import problem_urgency

_MAX_OF_ONE_CAUSE = 10


def first_names(names: Sequence[str], shown: int) -> list[str]:
    return [*names[:shown], *([f"and {len(names) - shown:,} more"] if names[shown:] else [])]


def applications_with_details(snapshot: Snapshot) -> list[str]:
    """The applications that have a section of their own. Those with an alert come first."""
    names = {
        *(view.application for view in snapshot.horizon),
        *(view.application for view in snapshot.audits),
        *(view.application for view in snapshot.locks if view.counts),
        *(view.application for view in snapshot.batches if any(view.counts.values())),
        *(view.application for view in snapshot.failed_jobs if view.table and view.table.exceptions),
    }
    alerting = (each.labels.get("application") for each in sorted(snapshot.problems, key=problem_urgency))
    return list(dict.fromkeys((*(name for name in alerting if name and name in names), *sorted(names))))


def with_details_of(snapshot: Snapshot, applications: Collection[str]) -> Snapshot:
    """The snapshot without the sections of other applications. Their failures still count."""
    kept = set(applications)
    return replace(
        snapshot,
        horizon=tuple(view for view in snapshot.horizon if view.application in kept),
        audits=tuple(view for view in snapshot.audits if view.application in kept),
        locks=tuple(view for view in snapshot.locks if view.application in kept),
        batches=tuple(view for view in snapshot.batches if view.application in kept),
        failed_jobs=tuple(
            view if view.application in kept else replace(view, table=None) for view in snapshot.failed_jobs
        ),
    )


def unseen_in_brief(snapshot: Snapshot) -> Iterator[Unseen]:
    """Many entries with one cause become one, so that they do not bury the others."""
    causes: dict[str, list[Unseen]] = defaultdict(list)
    for unseen in snapshot.unseen:
        causes[unseen.why].append(unseen)
    for unseen in snapshot.unseen:
        alike = causes[unseen.why]
        if len(alike) <= _MAX_OF_ONE_CAUSE:
            yield unseen
        elif unseen is alike[0]:
            yield Unseen(f"{unseen.what} (and {len(alike) - 1:,} more with this cause)", unseen.why)
