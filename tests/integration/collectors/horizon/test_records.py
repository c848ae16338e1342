"""Counters, failures and proofs, from Horizon's meters and job records."""

import time
from dataclasses import replace

import pytest

from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.settings import FailedJobsTable, Limits
from tests.support.laravel.horizon import TOO_MANY_ATTEMPTS, application
from tests.support.laravel.payloads import JOB_CLASS, JOB_SECRET


@pytest.fixture(autouse=True)
def _running(horizon):
    horizon.beat()


def counters(metrics):
    by_queue = metrics.total("horizon_completed_jobs_total"), metrics.total("horizon_run_seconds_total")
    by_class = [metrics.total(f"horizon_class_{name}_total") for name in ("completed_jobs", "run_seconds")]
    assert by_class == pytest.approx(by_queue)
    return pytest.approx(by_queue)


def proofs(monitor):
    return [(proof.kind, proof.uuid) for proof in monitor.snapshot.horizon[0].proofs]


def poll_past_a_moment(monitor):
    """Some signs count only once they have stood for a second."""
    monitor.poll()
    started = time.monotonic()
    monitor.poll_until(lambda _: time.monotonic() > started + 1.1)
    return monitor.poll()


def test_counters_survive_snapshots_and_clearing(horizon, monitor):
    now = int(time.time())
    horizon.count(40, 100)
    horizon.snapshot(now - 300)
    horizon.count(7, 100)
    assert counters(monitor.poll()) == (0, 0)

    horizon.count(3, 1000)
    horizon.snapshot(now)
    horizon.count(20, 500)
    assert counters(monitor.poll()) == (23, 13)

    horizon.count(2, 500)
    horizon.snapshot(now + 300, midway=monitor.poll)
    horizon.count(5, 200)
    assert counters(monitor.poll()) == (30, 15)

    horizon.clear_metrics()
    horizon.count(1, 2000)
    assert counters(monitor.poll()) == (30, 15)
    horizon.count(1, 1000, "new", "App\\Jobs\\New")
    assert counters(monitor.poll()) == (32, 18)


def test_names_are_capped_and_a_jobs_own_wording_stays_out(horizon, redis_server, start_monitor):
    monitor = start_monitor(application(redis_server), limits=Limits(queues=1, job_classes=2))
    monitor.poll()
    for name in ("Invoice for ann@example.com", "Closure (web.php:12)"):
        horizon.count(1, 10, name=name)
    monitor.poll()
    horizon.count(4, 10, "second")

    metrics = monitor.poll()

    by_class = {s.labels["job_class"]: s.value for s in metrics.find("horizon_class_completed_jobs_total")}
    assert by_class == {"unknown": 1, "Closure": 1, "__other__": 4}
    assert metrics.value("horizon_completed_jobs_total", queue="__other__") == 4
    assert "ann@" not in repr(monitor.snapshot)


def test_new_failures_are_counted_once_whatever_the_workers_clocks(horizon, monitor):
    horizon.fail(horizon.push())
    assert (monitor.poll().value("failed_jobs"), monitor.poll().total("failures_total")) == (1, 0)

    horizon.fail(again := horizon.push(), TOO_MANY_ATTEMPTS, skew=900)
    monitor.poll()
    horizon.fail(horizon.push(displayName="Invoice for ann@example.com"), skew=-30)
    monitor.poll()
    horizon.fail(again)
    monitor.poll()
    metrics = monitor.poll()

    counts = {
        each.labels["reason"]: each.value for each in metrics.find("recent_failures", job_class=JOB_CLASS)
    }
    assert counts == {"max_attempts": 1, "exception": 2}
    assert metrics.value("source_up", source="failed_jobs") == 1
    assert not any(secret in repr(monitor.snapshot) for secret in ("ann@", "declined", JOB_SECRET))


def test_failures_during_a_stop_are_counted_and_dated(horizon, redis_server, monitor, start_monitor):
    monitor.poll()
    horizon.fail(horizon.push())
    monitor.poll()
    saved = monitor.save()
    for _ in range(3):
        horizon.fail(horizon.push())

    metrics = start_monitor(application(redis_server), saved=saved).poll()
    assert (metrics.total("failures_total"), metrics.total("recent_failures")) == (3, 4)

    [(key, ours)] = saved.horizon.items()
    long_ago = replace(ours.failures, since=time.time() - 7200, read_at=time.time() - 7200)
    horizon.fail(horizon.push(), skew=-3600)
    saved = replace(saved, recent_failures={}, horizon={key: replace(ours, failures=long_ago)})
    metrics = start_monitor(application(redis_server), saved=saved).poll()
    assert (metrics.total("failures_total"), metrics.total("recent_failures")) == (4, 3)


def test_a_storm_of_failures_is_read_in_parts_and_none_is_lost(horizon, monitor):
    monitor.poll()
    now = time.time()
    horizon.client.zadd("shop_horizon:failed_jobs", {f"job-{n}": -(now - n / 1000) for n in range(3000)})

    assert monitor.poll().total("failures_total") == 500
    monitor.poll_until(lambda metrics: metrics.total("failures_total") >= 3000)
    assert monitor.poll().total("failures_total") == 3000


def test_failures_are_left_to_a_table(horizon, redis_server, sqlite_database, start_monitor):
    path = sqlite_database.url.removeprefix("sqlite:///")
    table = FailedJobsTable(address=SqlAddress(dialect="sqlite", database=path))
    monitor = start_monitor(application(redis_server, failed_jobs=table))
    monitor.poll()

    horizon.fail(horizon.push())
    metrics = monitor.poll()

    assert (metrics.total("failures_total"), metrics.value("source_up", source="failed_jobs")) == (0, 1)


def test_a_double_run_is_counted_once_even_across_a_restart(horizon, redis_server, monitor, start_monitor):
    job = horizon.reserve(horizon.push(), 2, ago=5)
    assert monitor.poll().total("double_runs_total") == 0

    horizon.complete(job)
    monitor.poll()

    assert monitor.poll().value("double_runs_total", queue="default", job_class=JOB_CLASS) == 1
    assert job["uuid"] in monitor.problems("JobRanTwice")[0].summary
    metrics = start_monitor(application(redis_server), saved=monitor.save()).poll()
    assert (metrics.value("double_runs_total"), metrics.value("recent_double_runs")) == (0, 1)


def test_a_retry_that_ends_after_the_leases_were_read_is_no_double_run(horizon, monitor):
    job = horizon.reserve(horizon.push(), 2, ago=5)
    monitor.poll()

    horizon.end_lease(job)
    horizon.complete(job)
    monitor.horizon_runners[0].run_once()

    monitor.poll()
    assert proofs(monitor) == []


def test_what_only_looks_like_a_proof_is_not_counted(horizon, monitor):
    retried = horizon.reserve(horizon.push(), 2)
    horizon.fail(retried, TOO_MANY_ATTEMPTS)
    horizon.reserve(retried, 2)
    retried_and_done = horizon.reserve(horizon.push(), 2)
    horizon.fail(retried_and_done, TOO_MANY_ATTEMPTS)
    horizon.end_lease(horizon.reserve(retried_and_done, 1))
    horizon.complete(retried_and_done)
    deleted_by_hand = horizon.reserve(horizon.push(), 2)
    horizon.fail(deleted_by_hand)
    horizon.complete(deleted_by_hand)
    half_expired = horizon.reserve(horizon.push(), 2, ago=5)
    horizon.client.delete(horizon.prefix + half_expired["uuid"])
    horizon.complete(half_expired)

    poll_past_a_moment(monitor)

    assert proofs(monitor) == []


def test_a_failed_job_is_followed_until_its_first_run_finishes(horizon, monitor):
    monitor.poll()
    finishes, fails_too = (horizon.reserve(horizon.push(), 2) for _ in range(2))
    for job in (finishes, fails_too):
        horizon.fail(job, TOO_MANY_ATTEMPTS)
    monitor.poll()

    horizon.complete(fails_too)
    monitor.poll()
    horizon.note(fails_too, status="failed", failed_at=time.time())
    horizon.complete(finishes)
    monitor.poll_until(lambda metrics: metrics.value("failed_but_finished_total"))

    assert proofs(monitor) == [("failed_but_finished", finishes["uuid"])]
    assert monitor.problems("FailedJobFinished")[0].fix.startswith("Do not retry")
