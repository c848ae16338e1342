"""Jobs, and the record of every lease that a worker took."""

import json
from dataclasses import dataclass

from tests.support.laravel.app import Job
from tests.support.laravel.payloads import payload


@dataclass(frozen=True, eq=False)
class Dispatched:
    uuid: str
    job_class: str
    job: Job

    @property
    def queue(self):
        return self.job.queue or "default"

    def payload(self, **fields):
        stored = payload(
            self.job_class, uuid=self.uuid, timeout=self.job.timeout, tries=self.job.tries, **fields
        )
        return json.dumps(stored, separators=(",", ":"))


@dataclass(eq=False, kw_only=True)
class Lease:
    """Its times are true ones, except for `deadline`, which is on the workers' clock."""

    job: Dispatched
    attempt: int
    taken_at: float
    deadline: int
    stored_as: object  # The member of the reserved set, or the id of the row.
    ran_out_before: "Lease | None" = None  # The lease whose end let this one begin.
    timeout: float = 0
    seconds_to_spare: float | None = None  # What was left of it when it left the store.

    @property
    def held(self):
        return self.seconds_to_spare is None

    def end(self, now):
        if self.held:
            self.seconds_to_spare = self.deadline - now

    @property
    def key(self):
        return self.job.uuid, self.attempt
