"""Finds the jobs that beanstalkd has handed out, and tells which of them it took back.

The server counts expiries for all tubes together, and cannot list reserved jobs. A job with no tries left
is deleted a moment after it expires. So reserved jobs are found by their ids, and followed while they run.
"""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import greenstalk

from laravel_queue_exporter.clients.payloads import read_job
from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.readings import Expiry, Job

_MAX_FOLLOWED = 500
_MAX_SEEN = 20_000
_MAX_EXPIRIES = 1000
# These limits apply to each poll.
_MAX_SEARCH_READS, _MAX_SEARCH_SECONDS, _MAX_PAYLOAD_BYTES = 200, 0.25, 4_000_000
# Ids are tried this far below a tube's next job, and this far above the newest known job.
_MAX_IDS_BELOW, _MAX_IDS_ABOVE = 5000, 8
# A job last seen with more time left than this most likely finished.
_NEAR_DEADLINE_SECONDS = 6


@dataclass(slots=True)
class JobStats:
    """A job's stats when they were last read, and its payload's fields if those were read."""

    stats: greenstalk.StatsJob
    at: float
    job: Job | None = None
    payload_read: bool = False

    @property
    def tube(self) -> str:
        return str(self.stats["tube"])

    @property
    def reserved(self) -> bool:
        return self.stats["state"] == "reserved"

    @property
    def overdue(self) -> bool:
        """Version 1.12 can miss a deadline, and then acts on it only at the worker's next command."""
        return self.reserved and self.stats["time-left"] < 0

    @property
    def due_at(self) -> float:
        """The earliest that its lease or its delay can end."""
        return self.at + self.stats["time-left"]

    def note_payload(self, body: bytes) -> None:
        self.job, self.payload_read = read_job(body), True


class ReservedJobs(NamedTuple):
    """How many jobs of a tube are reserved. They were put before its next ready job, `head_id`."""

    reserved: int
    head_id: int | None


class _PossibleExpiry(NamedTuple):
    """A job that may be one of the expiries that the server has counted."""

    rank: tuple[int, float]  # The lowest rank has the best evidence.
    job_stats: JobStats
    attempt: int
    reported: bool = False  # It was already reported when it was overdue.


class JobTracker:
    """Follows jobs until the server restarts. Tube names are as `stats-job` gives them."""

    def __init__(self, server: greenstalk.Stats) -> None:
        self.running: dict[int, JobStats] = {}
        self._seen: dict[int, JobStats | None] = {}  # None means that the job was deleted.
        self._possible: list[_PossibleExpiry] = []
        self._overdue: list[tuple[JobStats, int]] = []
        self._counted = self._timeouts = server["job-timeouts"]
        self._highest_id = self._newest_id = self._ids_before_start = 0
        self._bytes_left = 0
        # The tubes with reserved jobs that were not found: at this poll, and at the two before.
        self._tubes_missing_jobs: list[set[str]] = [set(), set(), set()]

    def begin_poll(self, client: greenstalk.Client[bytes], server: greenstalk.Stats) -> None:
        """Reads the jobs that were running at the last poll."""
        self._bytes_left = _MAX_PAYLOAD_BYTES
        # Ids go on from those in a binlog, while `total-jobs` starts again.
        self._ids_before_start = max(self._ids_before_start, self._highest_id - server["total-jobs"])
        self._newest_id = self._ids_before_start + server["total-jobs"]
        for job_id in list(itertools.islice(self._seen, max(len(self._seen) - _MAX_SEEN, 0))):
            del self._seen[job_id]
        for job_id in list(self.running):
            if current := self.read_stats(client, job_id):
                self._read_payload(client, current)

    def read_stats(self, client: greenstalk.Client[bytes], job_id: int) -> JobStats | None:
        before, now = self.running.get(job_id) or self._seen.get(job_id), time.monotonic()
        try:
            stats = client.stats_job(job_id)
        except greenstalk.NotFoundError:
            self.running.pop(job_id, None)
            if before or job_id <= self._newest_id:
                self._seen[job_id] = None
            if (
                before
                and before.reserved
                and before.due_at <= min(now + 0.1, before.at + _NEAR_DEADLINE_SECONDS)
            ):
                rank = (3 if before.overdue else 1, before.due_at)
                self._possible.append(_PossibleExpiry(rank, before, before.stats["reserves"], before.overdue))
            return None
        current = replace(before, stats=stats, at=now) if before else JobStats(stats, now)
        self._note_timeouts(before, current)
        self._seen[job_id], self._highest_id = current, max(self._highest_id, job_id)
        self.running.pop(job_id, None)
        if current.reserved and len(self.running) < _MAX_FOLLOWED:
            self.running[job_id] = current
        return current

    def peek(
        self, client: greenstalk.Client[bytes], command: Callable[[], greenstalk.Job[bytes]]
    ) -> JobStats | None:
        """Returns the job that a peek gives, or None if there is none or this poll's byte limit is used."""
        if (found := self._fetch(command)) and (current := self.read_stats(client, found.id)):
            current.note_payload(found.body)
            return current
        return None

    def find_reserved(self, client: greenstalk.Client[bytes], tubes: Mapping[str, ReservedJobs]) -> None:
        """Tries ids for the tubes that have more reserved jobs than are followed, each tube in turn."""
        missing = {tube: jobs.reserved for tube, jobs in tubes.items()}
        for current in self.running.values():
            missing[current.tube] = missing.get(current.tube, 0) - 1
        ids = {tube: self._likely_ids(tube, jobs.head_id) for tube, jobs in tubes.items()}
        give_up_at, reads = time.monotonic() + _MAX_SEARCH_SECONDS, 0
        while ids and reads < _MAX_SEARCH_READS and time.monotonic() < give_up_at:
            tube = next(iter(ids))
            untried = ids.pop(tube)
            if missing[tube] <= 0 or (job_id := next(untried, None)) is None:
                continue
            ids[tube], reads = untried, reads + 1
            if (found := self.read_stats(client, job_id)) and found.reserved:
                missing[found.tube] = missing.get(found.tube, 0) - 1
                if found.stats["time-left"] <= _NEAR_DEADLINE_SECONDS:
                    self._read_payload(client, found)
        self._tubes_missing_jobs = [
            {tube for tube, count in missing.items() if count > 0},
            *self._tubes_missing_jobs[:2],
        ]

    def end_poll(self, client: greenstalk.Client[bytes]) -> dict[str, list[tuple[Expiry, int | None]]]:
        """Returns each tube's new expiries, with their TTRs. The server's count says how many there are."""
        timeouts = client.stats()["job-timeouts"]
        likeliest = sorted(self._possible, key=lambda each: each.rank)[: timeouts - self._counted]
        found: dict[str, list[tuple[Expiry, int | None]]] = defaultdict(list)
        identified = [(each.job_stats, each.attempt) for each in likeliest if not each.reported]
        for current, attempt in (*identified, *self._overdue):
            self._read_payload(client, current)
            found[current.tube].append((Expiry(job=current.job, attempt=attempt), current.stats["ttr"]))
        # A job can expire just after it was read, so an expiry waits one poll for its job.
        unidentified = max(self._timeouts - self._counted - len(likeliest), 0)
        if unidentified:
            tubes = self._tubes_missing_jobs[2] or self._tubes_missing_jobs[1]
            tube = next(iter(tubes)) if len(tubes) == 1 else OTHER
            found[tube] += [(Expiry(job=None, attempt=None), None)] * min(unidentified, _MAX_EXPIRIES)
        self._counted += len(likeliest) + unidentified
        self._timeouts, self._possible, self._overdue = timeouts, [], []
        return found

    def _note_timeouts(self, before: JobStats | None, current: JobStats) -> None:
        new = current.stats["timeouts"] - (before.stats["timeouts"] if before else 0)
        if before and before.reserved:
            rank, first = 0, before.stats["reserves"]
        else:
            # Its expiries may be old ones, so it has a late rank and counts for at most one.
            rank, first, new = 2, current.stats["reserves"] - current.reserved, min(new, 1)
        reported = before is not None and before.overdue
        self._possible += [
            _PossibleExpiry((rank, 0), current, first + n, reported and not n) for n in range(new)
        ]
        if before and current.overdue and not reported:
            self._overdue.append((current, current.stats["reserves"]))

    def _likely_ids(self, tube: str, head_id: int | None) -> Iterator[int]:
        below = head_id or self._newest_id + 1
        waiting = [
            job_id
            for job_id, seen in self._seen.items()
            if seen
            and seen.tube == tube
            and seen.stats["state"] in {"ready", "delayed"}
            and job_id < (head_id or math.inf)
            and seen.due_at <= time.monotonic()
        ]
        yield from (job_id for job_id in sorted(waiting, reverse=True) if job_id not in self.running)
        nearest = range(below - 1, max(below - _MAX_IDS_BELOW, 0), -1)
        newer = range(0) if head_id else range(below, below + _MAX_IDS_ABOVE)
        yield from (job_id for job_id in itertools.chain(nearest, newer) if job_id not in self._seen)

    def _read_payload(self, client: greenstalk.Client[bytes], current: JobStats) -> None:
        if not current.payload_read and (found := self._fetch(lambda: client.peek(current.stats["id"]))):
            current.note_payload(found.body)

    def _fetch(self, command: Callable[[], greenstalk.Job[bytes]]) -> greenstalk.Job[bytes] | None:
        if self._bytes_left <= 0:
            return None
        try:
            found = command()
        except greenstalk.NotFoundError:
            return None
        self._bytes_left -= len(found.body)
        return found
