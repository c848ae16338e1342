"""The tubes of one beanstalkd server, read with stats and peeks. It never reserves or watches."""

import contextlib
import socket
import time
from collections.abc import Collection
from dataclasses import dataclass, replace

import greenstalk

from laravel_queue_exporter.clients.error_text import failure_text
from laravel_queue_exporter.clients.sql.load_budget import LoadBudget
from laravel_queue_exporter.collectors.queues.drivers.beanstalkd.jobs import (
    JobStats,
    JobTracker,
    ReservedJobs,
)
from laravel_queue_exporter.collectors.queues.drivers.count_only import CountOnlyDriver
from laravel_queue_exporter.model.addresses import BeanstalkdAddress
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.quantities import duration
from laravel_queue_exporter.model.readings import Pace, QueueCount, QueueCounts, QueueKey, ReadyRows
from laravel_queue_exporter.model.snapshot import Unseen

_TIMEOUT = 4.0
_MAX_TUBES = 2000
_BUSY_SHARE = 0.1
# The server drops a tube that has no job and no client.
_NO_TUBE = QueueCount(expired=0, watchers=0, buried=0, paused=False)


@dataclass(frozen=True, slots=True)
class _Tube:
    """What is carried from one count of a tube to the next."""

    stats: greenstalk.StatsTube
    completed: int | None
    head: JobStats | None
    head_ready_since: float
    ttr: int | None  # This is from a recent job, because a tube has no TTR of its own.


class BeanstalkdQueues(CountOnlyDriver):
    """Reads one server over one connection, which the server counts as a watcher of `default`."""

    def __init__(self, address: BeanstalkdAddress) -> None:
        self._address = address
        self._client: greenstalk.Client[bytes] | None = None
        self._process: tuple[int, str | None] | None = None
        self._jobs: JobTracker | None = None
        self._tubes: dict[str, _Tube] = {}
        self._budget = LoadBudget(_BUSY_SHARE)
        self._has_workers = False

    def count(self, queues: Collection[QueueKey], _seconds_ahead: float = 0) -> QueueCounts:
        started = time.monotonic()
        try:
            if self._client is None:
                client = socket.create_connection((self._address.host, self._address.port), _TIMEOUT)
                self._client = greenstalk.Client(client, encoding=None)
            counts = self._read_counts(self._client, queues)
        except (OSError, greenstalk.Error, AssertionError, ValueError, KeyError) as error:
            self.close()
            self._has_workers = False
            raise SourceError(_explain(error)) from None
        self._budget.record(time.monotonic() - started)
        return counts

    def count_period(self, pace: Pace) -> float:
        """Polls every second while a lease can run out, unless there are too many tubes for that."""
        return min(max(self._budget.spacing, 1), pace.interval) if self._has_workers else pace.interval

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def _read_counts(self, client: greenstalk.Client[bytes], queues: Collection[QueueKey]) -> QueueCounts:
        server = client.stats()
        if (process := (server["pid"], server.get("id"))) != self._process or self._jobs is None:
            self._process, self._jobs, self._tubes = process, JobTracker(server), {}
        jobs, self._has_workers = self._jobs, server["current-workers"] > 0
        jobs.begin_poll(client, server)
        names, tubes = client.tubes(), {}
        for name in names[:_MAX_TUBES]:
            with contextlib.suppress(greenstalk.NotFoundError):
                tubes[name] = _read_tube(client, jobs, name, self._tubes.get(name))
        jobs.find_reserved(
            client,
            {
                str(tube.stats["name"]): ReservedJobs(reserved, tube.head.stats["id"] if tube.head else None)
                for tube in tubes.values()
                if (reserved := tube.stats["current-jobs-reserved"])
            },
        )
        expiries = jobs.end_poll(client)
        running = {job.tube: job for job in jobs.running.values()}
        for name, tube in tubes.items():
            if sample := tube.head or running.get(str(tube.stats["name"])):
                tubes[name] = replace(tube, ttr=sample.stats["ttr"])
        self._tubes = tubes

        counts: dict[str, QueueCount | None] = dict.fromkeys((queue.name for queue in queues), _NO_TUBE)
        counts |= dict.fromkeys(names[_MAX_TUBES:])
        counts |= {name: _count(tube, running.get(str(tube.stats["name"]))) for name, tube in tubes.items()}
        # greenstalk reads a name such as 007 as a number.
        real_names = {str(tube.stats["name"]): name for name, tube in tubes.items()}
        for name, found in ((real_names.get(tube, tube), found) for tube, found in expiries.items()):
            count = counts.get(name) or _NO_TUBE
            counts[name] = replace(
                count,
                expiries=tuple(expiry for expiry, _ in found),
                lease_seconds=found[0][1] or count.lease_seconds,
            )
        too_many = Unseen(
            "Some tubes are not monitored",
            f"The limit is {_MAX_TUBES:,} tubes for one server.",
            hides_jobs=True,
        )
        return QueueCounts(
            at=time.time(),
            queues={QueueKey("", name): count for name, count in counts.items()},
            unseen=(too_many,) if len(names) > _MAX_TUBES else (),
        )


def _read_tube(client: greenstalk.Client[bytes], jobs: JobTracker, name: str, before: _Tube | None) -> _Tube:
    stats = client.stats_tube(name)
    head, ready_since = None, 0.0
    # Only a peek names the next job, and it sends the whole payload. So a job is kept while it waits.
    if before and before.head and stats["current-jobs-ready"]:
        job = jobs.read_stats(client, before.head.stats["id"])
        if job and job.stats["state"] == "ready" and job.stats["reserves"] == before.head.stats["reserves"]:
            head, ready_since = job, before.head_ready_since
    wants_head = stats["current-jobs-ready"] and head is None
    # An old job that falls due is far from the ids that `find_reserved` tries, so it is noted early.
    wants_delayed = stats["current-jobs-delayed"] not in {0, before and before.stats["current-jobs-delayed"]}
    if wants_head or wants_delayed:
        # `use` creates a tube and keeps it alive. This one holds jobs, and is left at once.
        client.use(name)
        if wants_head and (head := jobs.peek(client, client.peek_ready)):
            ready_since = time.time() - _ready_seconds(head.stats)
        if wants_delayed:
            jobs.peek(client, client.peek_delayed)
        client.use(greenstalk.DEFAULT_TUBE)
    return _Tube(
        stats=stats,
        completed=_deleted(before.stats, stats) if before else None,
        head=head,
        head_ready_since=ready_since,
        ttr=before.ttr if before else None,
    )


def _ready_seconds(job: greenstalk.StatsJob) -> int:
    """Returns 0 for a job that was released, freed or kicked, because its age only counts from its put."""
    return 0 if job["reserves"] or job["kicks"] else max(job["age"] - job["delay"], 0)


def _deleted(before: greenstalk.StatsTube, now: greenstalk.StatsTube) -> int | None:
    """Counts deleted jobs. Returns None if the tube may have been recreated, which resets its counters."""
    put, deleted = now["total-jobs"] - before["total-jobs"], now["cmd-delete"] - before["cmd-delete"]
    never_dropped = before["name"] == greenstalk.DEFAULT_TUBE or before["total-jobs"] or _job_count(before)
    adds_up = min(put, deleted) >= 0 and _job_count(now) == _job_count(before) + put - deleted
    return deleted if never_dropped and adds_up else None


def _job_count(tube: greenstalk.StatsTube) -> int:
    waiting = tube["current-jobs-ready"] + tube["current-jobs-delayed"]
    return waiting + tube["current-jobs-reserved"] + tube["current-jobs-buried"]


def _count(tube: _Tube, running: JobStats | None) -> QueueCount:
    stats, head = tube.stats, tube.head
    # A tube that keeps up has no next job, so a running one shows its class's timeout. It is not waiting.
    running_job = replace(running.job, created_at=None) if running and running.job else None
    return QueueCount(
        ready=stats["current-jobs-ready"],
        delayed=stats["current-jobs-delayed"],
        reserved=stats["current-jobs-reserved"],
        expired=0,
        waiting=ReadyRows(head_id=head.stats["id"], since=tube.head_ready_since) if head else None,
        next_job=head.job if head else running_job,
        next_job_unreadable=head is not None and head.job is None,
        completed=tube.completed,
        lease_seconds=tube.ttr,
        watchers=stats["current-watching"] - (stats["name"] == greenstalk.DEFAULT_TUBE),
        buried=stats["current-jobs-buried"],
        paused=stats["pause"] > 0,
    )


def _explain(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"no answer within {duration(_TIMEOUT)}"
    if isinstance(error, OSError):
        return failure_text(error, None)
    if isinstance(error, greenstalk.BeanstalkdError):
        return f"beanstalkd refused a command: {type(error).__name__}"
    return "the server did not answer as beanstalkd does"
