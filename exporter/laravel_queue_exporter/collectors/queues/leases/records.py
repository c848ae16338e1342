"""What a ledger keeps of leases: those that are held, and those that were counted as breaches."""

import math
from collections.abc import Container
from dataclasses import dataclass, field

from laravel_queue_exporter.model.readings import Lease
from laravel_queue_exporter.model.saved_state import SavedQueue

_REMEMBER_SECONDS = 3600


@dataclass(slots=True, kw_only=True)
class Tracked:
    """A lease that no look has yet shown to be over."""

    lease: Lease
    deadline: float | None
    first_seen: float
    last_seen: float
    suspect: bool  # Its stamp cannot be taken at its word.
    inherited: bool  # It ran out before the watch began.
    retaken: bool  # The same job breached before.
    found_expired: bool
    interrupted: bool = False  # The store stopped answering, or its clock stepped, while it was held.
    seen_before_interruption: float = -math.inf
    held_at_deadline: bool = False
    passed_over_by: set[str] = field(default_factory=set)


class Counted:
    """When each breach was counted, so that none is counted twice."""

    def __init__(self, memory: SavedQueue) -> None:
        self.leases = dict(memory.counted_leases)  # By key.
        self.jobs = dict(memory.breached_jobs)  # By uuid.
        self.unread_deadlines: dict[
            float, float
        ] = {}  # Seconds whose leases were counted without being read.

    def add(self, lease: Lease, now: float) -> None:
        self.leases[lease.key] = now
        if lease.job and lease.job.uuid:
            self.jobs[lease.job.uuid] = now

    def forget_old(self, now: float, still_held: Container[str]) -> None:
        oldest = now - _REMEMBER_SECONDS
        for times in (self.leases, self.jobs):
            for key in [key for key, at in times.items() if at < oldest and key not in still_held]:
                del times[key]
        self.unread_deadlines = {second: at for second, at in self.unread_deadlines.items() if at > oldest}


def is_later_attempt(old: Lease, new: Lease) -> bool:
    # After a truncate, another job can have the same row id.
    same_job = (old.job and old.job.uuid) == (new.job and new.job.uuid)
    return same_job and (new.attempt or 0) > (old.attempt or 0)
