"""Keeps the list of one entry's tenants. The daemon opens and ends their collectors."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from laravel_queue_exporter.collectors.base.collector import Collector, CollectorContext, Source
from laravel_queue_exporter.collectors.base.health import Health
from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.collectors.base.task import Priority
from laravel_queue_exporter.collectors.tenants.facts import TenantsFound
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.quantities import counted
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import TenantGroup
from laravel_queue_exporter.model.snapshot import Report, Unseen
from laravel_queue_exporter.model.tenants import MAX_TENANTS

if TYPE_CHECKING:
    from laravel_queue_exporter.collectors.tenants.readers import TenantNames

log = logging.getLogger(__name__)

# A dropped tenant cannot be read until the next listing, which must come well before SourceDown fires.
_MAX_PERIOD_SECONDS = 30
_POLLS_IN_A_PERIOD = 6
_MAX_NAMED = 5


class TenantsCollector(Collector["TenantNames"]):
    """It is down unless it has tenants and all of them are watched."""

    def __init__(self, group: TenantGroup, context: CollectorContext) -> None:
        self.name = f"The tenants of {group.entry} on {group.address.server}"
        self._group = group
        self._period = min(_POLLS_IN_A_PERIOD * context.settings.interval, _MAX_PERIOD_SECONDS)
        self._names = context.saved.tenants.get(group.key, ())
        self._is_listed = False  # Whether the latest listing worked.

    def priority(self, _step: str) -> Priority:
        """On a crowded server it must not wait behind the reads of the tenants that it would drop."""
        return Priority.QUEUES

    def start(self, run: Run["TenantNames"]) -> None:
        run.post(self._group.key, TenantsFound(self._group.key, self._names), replace=False)

    def poll(self, run: Run["TenantNames"]) -> float:
        try:
            found = run.read(run.reader.read)
        except SourceError:
            self._is_listed = False
            raise
        self._is_listed = True
        self._adopt(run, found)
        kind, pattern = self._group.kind, self._group.pattern
        if not found:
            raise SourceError(f"no {kind} match {pattern}; check the pattern, and this user's grants")
        if len(found) > MAX_TENANTS:
            raise SourceError(
                f"{len(found):,} {kind} match {pattern}, and only {MAX_TENANTS:,} are watched; "
                "split them between entries or exporters, with narrower patterns"
            )
        return run.started + self._period

    def note_failure(self, _run: Run["TenantNames"]) -> float:
        # With no list at all, nothing is watched until the listing works.
        return self._period if self._names or self._is_listed else 0

    def sources(self) -> Iterable[Source]:
        """Until there is a list, the listing stands for the queues that cannot be read."""
        entry, server = self._group.entry, self._group.address.server
        if self._names or self._is_listed:
            return [Source(entry, "", server, "tenants")]
        return [Source(entry, self._group.pattern, server, "queues")]

    def blind_spots(self) -> Iterator[Unseen]:
        if self._names and not self._is_listed:
            yield Unseen(
                f"New and dropped tenants of {self._group.entry} are not noticed",
                f"The {self._group.kind} cannot be listed. "
                f"The last list, of {counted(len(self._names), 'tenant')}, is still watched.",
            )

    def report(self) -> Report:
        return Report()

    def save(self, _health: Health) -> SavedState:
        return SavedState(tenants={self._group.key: self._names})

    def _adopt(self, run: Run["TenantNames"], found: set[str]) -> None:
        before = set(self._names)
        # Over the limit, a new tenant must not push out one that is watched.
        names = set(sorted(found, key=lambda name: (name not in before, name))[:MAX_TENANTS])
        self._names = tuple(sorted(names))
        run.post(self._group.key, TenantsFound(self._group.key, self._names))
        for change, changed in (("new", names - before), ("dropped", before - names)):
            if changed:
                some = ", ".join(map(repr, sorted(changed)[:_MAX_NAMED])) + ", ..." * (
                    len(changed) > _MAX_NAMED
                )
                count = counted(len(changed), f"{change} tenant")
                run.later(partial(log.info, "%s has %s: %s", self._group.entry, count, some))
                run.publish_now()
