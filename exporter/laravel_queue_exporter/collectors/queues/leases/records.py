"""What the tracker keeps of leases: those that are held, and those that were counted as breaches."""

import math
from collections.abc import Container
from dataclasses import dataclass, field
from typing import cast

from laravel_queue_exporter.collectors.queues.leases.states import TRANSITIONS, Event, Phase, Trust
from laravel_queue_exporter.model.readings import Lease
from laravel_queue_exporter.model.saved_state import SavedQueue

_KEPT_SECONDS = 3600
_MAX_ABSENCES = 64


@dataclass(slots=True, kw_only=True)
class TrackedLease:
    """A lease that no reading has yet shown to be over. Its times are on the store's timeline."""

    lease: Lease
    phase: Phase
    trust: Trust
    stored_deadline: float | None  # On the workers' clock, as the lease's own timestamp is.
    earliest_deadline: float  # It cannot have run out before this, whichever clock is right.
    follows_a_breach: bool  # An earlier attempt of the same job ran out.
    first_seen: float
    last_seen: float
    # When it was last seen held, other than while its delete may have been waiting for the store.
    seen_running_at: float = -math.inf
    skipped_by: set[str] = field(default_factory=set)  # Later leases, taken when this one should have been.

    def apply(self, event: Event) -> bool:
        """Returns whether the event changed its phase."""
        before = self.phase
        self.phase = cast("Phase", TRANSITIONS.get((self.phase, event), self.phase))
        self.trust = cast("Trust", TRANSITIONS.get((self.trust, event), self.trust))
        return self.phase is not before

    def note_seen(self, at: float, unsettled_until: float) -> None:
        self.last_seen = max(self.last_seen, at)
        if self.last_seen >= unsettled_until:
            self.seen_running_at = self.last_seen


class CountedBreaches:
    """When each breach was counted, so that none is counted twice, even after a restart."""

    def __init__(self, saved: SavedQueue) -> None:
        self.leases = dict(saved.counted_leases)  # By key.
        self.jobs = dict(saved.breached_jobs)  # By uuid.
        # The deadlines whose leases were counted without being read.
        self.unread_deadlines: dict[float, float] = {}

    def add(self, lease: Lease, now: float) -> None:
        self.leases[lease.key] = now
        if lease.job and lease.job.uuid:
            self.jobs[lease.job.uuid] = now

    def add_unread(self, deadline: float, now: float) -> None:
        self.unread_deadlines[deadline] = now

    def forget_old(self, now: float, still_held: Container[str]) -> None:
        if not (self.leases or self.jobs or self.unread_deadlines):
            return
        oldest = now - _KEPT_SECONDS
        for times in (self.leases, self.jobs):
            for key in [key for key, at in times.items() if at < oldest and key not in still_held]:
                del times[key]
        self.unread_deadlines = {second: at for second, at in self.unread_deadlines.items() if at > oldest}


class Absences:
    """When a lease was last known not to be held. It began between then and when it was first seen."""

    def __init__(self) -> None:
        # (stamp, time), both rising: at that time, no unknown lease had a later stamp.
        self._records: list[tuple[float, float]] = []

    def note(self, at: float, after_stamp: float) -> None:
        records = self._records
        if records and at < records[-1][1]:
            return
        if records and records[-1][0] == after_stamp:
            records[-1] = (after_stamp, at)
            return
        while records and records[-1][0] >= after_stamp:
            records.pop()
        records.append((after_stamp, at))
        del records[1:-_MAX_ABSENCES]

    def latest(self, lease: Lease) -> float | None:
        return next((at for after, at in reversed(self._records) if after < lease.stamp), None)


def is_later_attempt(old: Lease, new: Lease) -> bool:
    # After a truncate, another job can have the same row id.
    same_job = (old.job and old.job.uuid) == (new.job and new.job.uuid)
    return same_job and (new.attempt or 0) > (old.attempt or 0)
