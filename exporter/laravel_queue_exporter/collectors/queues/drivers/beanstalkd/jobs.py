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
_MAX_REMEMBERED = 20_000
_MAX_EXPIRIES = 1000
# The limits of one poll.
_SEARCH_READS, _SEARCH_SECONDS, _PAYLOAD_BYTES = 200, 0.25, 4_000_000
# How far below a tube's next job, and above the newest job known, an id is tried.
_SEARCH_DEPTH, _SEARCH_HEIGHT = 5000, 8
# A job last seen with more time left than this most likely finished.
_CLOSE_SECONDS = 6


@dataclass(slots=True)
class JobStats:
    """A job as it last was."""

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
        """Version 1.12 can miss a deadline, and then acts on it only when the worker next speaks."""
        return self.reserved and self.stats["time-left"] < 0

    @property
    def due_at(self) -> float:
        """The earliest that its lease or its delay can end."""
        return self.at + self.stats["time-left"]

    def note_payload(self, body: bytes) -> None:
        self.job, self.payload_read = read_job(body), True


class Taken(NamedTuple):
    """What a tube says of its reserved jobs. They were put before its next ready job."""

    reserved: int
    head_id: int | None


class _Suspect(NamedTuple):
    rank: tuple[int, float]  # The lowest has the best evidence.
    sighting: JobStats
    attempt: int
    reported: bool = False  # Already, when it was overdue.


class JobWatch:
    """The jobs of one run of a server. Tubes go by their names as `stats-job` gives them."""

    def __init__(self, server: greenstalk.Stats) -> None:
        self.running: dict[int, JobStats] = {}
        self._seen: dict[int, JobStats | None] = {}  # None: deleted.
        self._suspects: list[_Suspect] = []
        self._overdue: list[tuple[JobStats, int]] = []
        self._counted = self._timeouts = server["job-timeouts"]
        self._highest_id = self._newest_id = self._ids_before_start = 0
        self._bytes_left = 0
        # The tubes with reserved jobs that were not found: at this poll, and at the two before.
        self._unfound: list[set[str]] = [set(), set(), set()]

    def follow(self, client: greenstalk.Client[bytes], server: greenstalk.Stats) -> None:
        """Begins a poll, with the jobs that were running at the last."""
        self._bytes_left = _PAYLOAD_BYTES
        # Ids go on from those in a binlog, while `total-jobs` starts again.
        self._ids_before_start = max(self._ids_before_start, self._highest_id - server["total-jobs"])
        self._newest_id = self._ids_before_start + server["total-jobs"]
        for job_id in list(itertools.islice(self._seen, max(len(self._seen) - _MAX_REMEMBERED, 0))):
            del self._seen[job_id]
        for job_id in list(self.running):
            if sighting := self.examine(client, job_id):
                self._read_payload(client, sighting)

    def examine(self, client: greenstalk.Client[bytes], job_id: int) -> JobStats | None:
        before, now = self.running.get(job_id) or self._seen.get(job_id), time.monotonic()
        try:
            stats = client.stats_job(job_id)
        except greenstalk.NotFoundError:
            self.running.pop(job_id, None)
            if before or job_id <= self._newest_id:
                self._seen[job_id] = None
            if before and before.reserved and before.due_at <= min(now + 0.1, before.at + _CLOSE_SECONDS):
                rank = (3 if before.overdue else 1, before.due_at)
                self._suspects.append(_Suspect(rank, before, before.stats["reserves"], before.overdue))
            return None
        sighting = replace(before, stats=stats, at=now) if before else JobStats(stats, now)
        self._note_timeouts(before, sighting)
        self._seen[job_id], self._highest_id = sighting, max(self._highest_id, job_id)
        self.running.pop(job_id, None)
        if sighting.reserved and len(self.running) < _MAX_FOLLOWED:
            self.running[job_id] = sighting
        return sighting

    def peek(
        self, client: greenstalk.Client[bytes], command: Callable[[], greenstalk.Job[bytes]]
    ) -> JobStats | None:
        """The job that a peek gives. None if there is none, or if this poll has read its bytes."""
        if (found := self._fetch(command)) and (sighting := self.examine(client, found.id)):
            sighting.note_payload(found.body)
            return sighting
        return None

    def search(self, client: greenstalk.Client[bytes], tubes: Mapping[str, Taken]) -> None:
        """Tries ids for the tubes that have more reserved jobs than are followed, each tube in turn."""
        missing = {tube: taken.reserved for tube, taken in tubes.items()}
        for sighting in self.running.values():
            missing[sighting.tube] = missing.get(sighting.tube, 0) - 1
        ids = {tube: self._likely_ids(tube, taken.head_id) for tube, taken in tubes.items()}
        give_up_at, reads = time.monotonic() + _SEARCH_SECONDS, 0
        while ids and reads < _SEARCH_READS and time.monotonic() < give_up_at:
            tube = next(iter(ids))
            untried = ids.pop(tube)
            if missing[tube] <= 0 or (job_id := next(untried, None)) is None:
                continue
            ids[tube], reads = untried, reads + 1
            if (found := self.examine(client, job_id)) and found.reserved:
                missing[found.tube] = missing.get(found.tube, 0) - 1
                if found.stats["time-left"] <= _CLOSE_SECONDS:
                    self._read_payload(client, found)
        self._unfound = [{tube for tube, count in missing.items() if count > 0}, *self._unfound[:2]]

    def expiries(self, client: greenstalk.Client[bytes]) -> dict[str, list[tuple[Expiry, int | None]]]:
        """Ends a poll: each tube's new expiries, with their TTRs. The server's count says how many."""
        timeouts = client.stats()["job-timeouts"]
        suspects = sorted(self._suspects, key=lambda suspect: suspect.rank)[: timeouts - self._counted]
        found: dict[str, list[tuple[Expiry, int | None]]] = defaultdict(list)
        named = [(suspect.sighting, suspect.attempt) for suspect in suspects if not suspect.reported]
        for sighting, attempt in (*named, *self._overdue):
            self._read_payload(client, sighting)
            found[sighting.tube].append((Expiry(job=sighting.job, attempt=attempt), sighting.stats["ttr"]))
        # A job can expire just after it was read, so an expiry waits one poll for its job.
        nameless = max(self._timeouts - self._counted - len(suspects), 0)
        if nameless:
            tubes = self._unfound[2] or self._unfound[1]
            tube = next(iter(tubes)) if len(tubes) == 1 else OTHER
            found[tube] += [(Expiry(job=None, attempt=None), None)] * min(nameless, _MAX_EXPIRIES)
        self._counted += len(suspects) + nameless
        self._timeouts, self._suspects, self._overdue = timeouts, [], []
        return found

    def _note_timeouts(self, before: JobStats | None, sighting: JobStats) -> None:
        new = sighting.stats["timeouts"] - (before.stats["timeouts"] if before else 0)
        if before and before.reserved:
            rank, first = 0, before.stats["reserves"]
        else:
            # Its expiries may be old ones, so it is blamed last, and for one.
            rank, first, new = 2, sighting.stats["reserves"] - sighting.reserved, min(new, 1)
        reported = before is not None and before.overdue
        self._suspects += [_Suspect((rank, 0), sighting, first + n, reported and not n) for n in range(new)]
        if before and sighting.overdue and not reported:
            self._overdue.append((sighting, sighting.stats["reserves"]))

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
        nearest = range(below - 1, max(below - _SEARCH_DEPTH, 0), -1)
        newer = range(0) if head_id else range(below, below + _SEARCH_HEIGHT)
        yield from (job_id for job_id in itertools.chain(nearest, newer) if job_id not in self._seen)

    def _read_payload(self, client: greenstalk.Client[bytes], sighting: JobStats) -> None:
        if not sighting.payload_read and (found := self._fetch(lambda: client.peek(sighting.stats["id"]))):
            sighting.note_payload(found.body)

    def _fetch(self, command: Callable[[], greenstalk.Job[bytes]]) -> greenstalk.Job[bytes] | None:
        if self._bytes_left <= 0:
            return None
        try:
            found = command()
        except greenstalk.NotFoundError:
            return None
        self._bytes_left -= len(found.body)
        return found
