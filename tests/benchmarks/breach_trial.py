"""Runs jobs on real workers beside the real daemon, and records what each of them saw."""

import math
import time
from dataclasses import dataclass

from tests.benchmarks import store_probe
from tests.support.laravel.truth import Lease

GAUGE_SECONDS = 15
# Samples in each gauge period. Each one stands for a scraper that started at another moment.
GAUGE_PHASES = 128
# How long a lease's deadline must be past before its count is taken as final.
_SETTLE_SECONDS = 2.5


@dataclass(frozen=True, kw_only=True)
class Sample:
    """The daemon's counter, and the store's expired leases, at one moment."""

    time: float
    phase: int
    breaches_by_queue: dict[str, float]
    expired_leases: set[tuple[str, int]]
    timers_disagree: bool


@dataclass(frozen=True, kw_only=True)
class Trial:
    queue_of: dict[str, str]  # By the job's uuid.
    leases: list[Lease]
    logged_breaches: list[tuple[str, int]]
    samples: list[Sample]
    late_checks: int


def run_trial(app, daemon, jobs, *, workers_per_queue, worker_sleep=1):
    """Run until every job has left the store and every deadline has passed."""
    queues = sorted({job.queue for job in jobs})
    daemon.wait_until_up()
    uuids = app.dispatch_all(jobs)
    give_up_at = time.monotonic() + 120 + len(jobs) * app.retry_after / workers_per_queue
    workers = {(queue, number): None for queue in queues for number in range(workers_per_queue)}
    samples = []
    for tick in _ticks(GAUGE_SECONDS / GAUGE_PHASES):
        assert time.monotonic() < give_up_at, f"The workers did not finish; their logs are in {app.folder}"
        _start_one_missing_worker(app, workers, worker_sleep)
        samples.append(_sample(app, daemon, queues, tick % GAUGE_PHASES))
        if store_probe.stored_jobs(app, queues) == 0 and _has_settled(app):
            break
    app.kill_workers()
    return Trial(
        queue_of={uuid: job.queue for uuid, job in zip(uuids, jobs, strict=True)},
        leases=app.leases(),
        logged_breaches=daemon.logged_breaches(),
        samples=samples,
        late_checks=sum(connection["late_looks"] for connection in daemon.status()["connections"]),
    )


def _ticks(period):
    """Numbers the beats of a steady clock, and skips those that were missed."""
    started = time.monotonic()
    while True:
        elapsed = time.monotonic() - started
        tick = math.ceil(elapsed / period)
        time.sleep(max(0, tick * period - elapsed))
        yield tick


def _start_one_missing_worker(app, workers, worker_sleep):
    """Stands in for Supervisor. One at a time, since a crowd of starting workers would starve the daemon."""
    for (queue, number), worker in workers.items():
        if worker is None or not worker.running:
            workers[queue, number] = app.start_worker(queue=queue, sleep=worker_sleep, timeout=60)
            return


def _sample(app, daemon, queues, phase):
    expired = store_probe.expired_leases(app, queues)
    metrics = daemon.metrics()
    return Sample(
        time=time.time(),
        phase=phase,
        breaches_by_queue={queue: metrics.total("lease_breaches_total", queue=queue) for queue in queues},
        expired_leases=expired,
        timers_disagree=metrics.total("timers_disagree") > 0,
    )


def _has_settled(app):
    # Leases that ended in time are waited out too: a false breach would come at their deadline.
    return time.time() > max(lease.deadline for lease in app.leases()) + _SETTLE_SECONDS
