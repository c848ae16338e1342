"""What looks like an incident and is not. Each stays quiet, beside the nearest case that does fire.

A store's outage is one alert and resolves nothing: see test_delivery.py and test_parity.py.
"""

import json
from dataclasses import replace

import pytest

from laravel_queue_exporter.app_folder.app import read_app
from laravel_queue_exporter.audit.auditor import audit_app
from laravel_queue_exporter.model.alert_rules import Override
from laravel_queue_exporter.model.readings import Job, QueueCount, RedisInfo
from laravel_queue_exporter.model.settings import Limits
from tests.support.laravel.app_folders import make_app
from tests.support.laravel.audited_apps import REDIS, connections, redis, supervisor
from tests.support.laravel.stored_queues import DatabaseQueues
from tests.support.simulation.alerts import (
    HOUR,
    MINUTE,
    STEP,
    endless_lock,
    failed_jobs,
    fired,
    master,
    queues,
    redis_info,
    runs,
    under_horizon,
)
from tests.support.simulation.clock import START
from tests.support.simulation.counts import lease, listed
from tests.support.simulation.driver import Run
from tests.support.simulation.locks import UNIQUE_KEY
from tests.support.simulation.store import DRIVERS

EMPTY = QueueCount(expired=0)
SAFE_REDIS = RedisInfo(
    maxmemory=100, used_memory=50, maxmemory_policy="noeviction", appendonly=True, appendfsync="everysec"
)


def moving(depth, taken=5):
    """A queue of this depth whose head changes at every step."""
    return lambda at: listed(depth, str(at), taken=taken)


def untouched(depth):
    return lambda _: listed(depth)


def test_a_deep_batch_that_is_draining():
    def batch(minutes):
        taken = 54_000 * STEP // (minutes * MINUTE)
        return queues(lambda at: listed(max(54_000 - at // STEP * taken, 0), str(at), taken=taken))

    own_target = (Override(alert="LaravelQueueWaitHigh", match={"queue": "default"}, threshold=2 * HOUR),)
    slow = fired(batch(60))

    assert fired(batch(15)).names() == []
    assert fired(batch(60), overrides=own_target).names() == []
    assert slow.names() == slow.names("warning") == ["WaitHigh"]
    assert fired(queues(untouched(54_000))).names("critical") == ["Stalled"]


def test_delayed_jobs_that_are_not_yet_due():
    assert fired(queues(lambda at: replace(EMPTY, delayed=1000 + at))).names() == []
    assert fired(queues(lambda _: listed(0, due=1000))).names() == ["Stalled"]


def test_a_job_that_was_dispatched_a_day_before_it_fell_due():
    job = Job(uuid="job", job_class="App\\Jobs\\Remind", created_at=START - 24 * HOUR)

    def each_waiting(minutes):
        depth = minutes * MINUTE // STEP
        return queues(lambda at: listed(depth, str(at), taken=1, next_job=job))

    assert fired(each_waiting(1)).names() == []
    assert fired(each_waiting(16)).names() == ["WaitHigh"]


def test_no_worker_on_an_empty_queue_or_between_runs_of_cron():
    def drained_every(minutes):
        return queues(lambda at: listed(at % (minutes * MINUTE) // STEP))

    assert fired(queues(lambda _: EMPTY)).names() == []
    assert fired(drained_every(5)).names() == []
    assert set(fired(drained_every(6)).names()) == {"Stalled"}


def test_the_only_worker_on_a_long_job_within_its_timeout():
    def behind_a_job_with(timeout):
        running = lease(0, retry_after=1800, timeout=timeout)
        return queues(lambda _: listed(3, reserved=1), held=lambda _: [running], retry_after=1800)

    assert fired(behind_a_job_with(1700), seconds=15 * MINUTE).names() == []
    assert fired(behind_a_job_with(300), seconds=15 * MINUTE).names() == ["Stalled"]


def test_a_constant_depth_on_a_busy_queue():
    assert fired(queues(moving(40))).names() == []
    assert fired(queues(untouched(40))).names() == ["Stalled"]


@pytest.mark.parametrize(("gap", "alert"), [(None, "HorizonDown"), (master("paused"), "PausedTooLong")])
def test_horizon_gone_or_paused_during_a_deploy_and_back_under_a_new_name(gap, alert):
    def deploy(minutes):
        away = range(MINUTE, (1 + minutes) * MINUTE)
        return under_horizon(
            lambda at: gap if at in away else master(name=f"web-1-{at < MINUTE}"),
            lambda at: (untouched if at in away else moving)(40)(at),
        )

    assert fired(deploy(3), seconds=40 * MINUTE).names() == []
    assert fired(deploy(60), seconds=40 * MINUTE).names() == [alert]


def test_a_few_failures_a_long_table_or_a_pruning():
    def failing_every(seconds):
        return failed_jobs(lambda at: at % seconds == 0, stored=lambda at: 90_000 if at < 600 else at)

    assert fired(failing_every(120)).names() == []
    assert fired(failing_every(30)).names() == ["FailuresHigh"]


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_job_on_its_fifth_attempt(driver):
    def attempts_of(seconds):
        starts = [(100 * n + 0.2, n + 1) for n in range(5)]
        return runs(*(Run(at, at + seconds, attempt=n, row_id=n) for at, n in starts), driver=driver)

    assert fired(attempts_of(30), seconds=10 * MINUTE).names() == []
    assert fired(attempts_of(95), seconds=10 * MINUTE).names("critical") == ["LeaseBreached"]


def test_an_unsafe_timeout_on_a_job_that_keeps_ending_in_time():
    def every_quarter_hour(seconds):
        starts = range(0, 2 * HOUR, 15 * MINUTE)
        return runs(*(Run(at + 0.2, at + seconds, f"job-{at}", timeout=600) for at in starts))

    harmless = fired(every_quarter_hour(30), seconds=2 * HOUR)

    assert harmless.names() == harmless.names("warning") == ["UnsafeTimeout"]
    assert fired(every_quarter_hour(95)).names("critical") == ["LeaseBreached"]


def test_evictions_that_cannot_take_jobs():
    def evicting(policy, limit):
        info = replace(SAFE_REDIS, maxmemory_policy=policy, maxmemory=limit)
        return fired(redis_info(lambda at: replace(info, evicted_keys=at if limit else 0)), seconds=MINUTE)

    assert evicting("volatile-lru", 100).names("critical", "warning") == []
    assert evicting("allkeys-lru", 0).names("critical", "warning") == []
    assert evicting("allkeys-lru", 100).names("warning") == ["RedisEvicting", "RedisEvictionUnsafe"]


def test_a_managed_redis_with_no_append_only_file_or_no_config_command():
    def with_info(**changes):
        return fired(redis_info(lambda _: replace(SAFE_REDIS, **changes)))

    no_file = with_info(appendonly=False, appendfsync=None)

    assert with_info(appendfsync=None).names() == []
    assert no_file.names() == no_file.names("info") == ["RedisPersistenceUnsafe"]
    assert with_info(aof_write_failing=True).names("critical") == ["RedisRefusingWrites"]


def test_a_unique_lock_whose_job_is_waiting_delayed_or_reserved():
    for place in ("ready", "delayed", "reserved"):
        assert fired(endless_lock(UNIQUE_KEY, **{place: 1})).names() == []
    assert fired(endless_lock(UNIQUE_KEY)).names() == ["LockOrphaned"]


def test_a_fault_on_an_unused_connection_or_in_a_development_script(new_folder):
    def errors(files):
        findings = audit_app(read_app(make_app(new_folder("app"), env=REDIS, files=files))).findings
        return [finding.check for finding in findings if finding.severity == "error"]

    spare, unlimited = connections(spare=redis(5, "spare")), "queue:work redis --timeout=0"
    script = {"composer.json": json.dumps({"scripts": {"dev": [f"php artisan {unlimited}"]}})}

    assert errors(spare | supervisor("queue:work redis")) == errors(script) == []
    assert errors(spare | supervisor("queue:work spare")) == ["timeout-exceeds-retry-after"]
    assert errors(supervisor(unlimited)) == ["timeout-exceeds-retry-after"]


def test_a_monitor_whose_clock_is_hours_ahead_and_failures_from_a_zone_ahead(create_database, start_daemon):
    stored = DatabaseQueues(database := create_database("mysql"))
    stored.ready(queue="fresh")
    stored.ready(queue="old", waited=5 * HOUR)
    for _ in range(20):
        stored.failed(queue="fresh")
    database.execute("UPDATE failed_jobs SET failed_at = failed_at + INTERVAL 5 HOUR")

    daemon = start_daemon("--database-url", database.url, clock_offset=5 * HOUR)

    daemon.wait_for_metrics(lambda m: m.value("failed_jobs") == 20 and m.value("backlog_jobs", queue="old"))
    holding = [(each["name"], each["labels"]["queue"]) for each in daemon.status()["problems"]]
    assert holding == [("LaravelQueueWaitHigh", "old")]


def test_a_queue_for_each_tenant():
    def tenants(count_at):
        return queues(
            lambda _: EMPTY,
            others=lambda at: {f"tenant-{n}": count_at(at) for n in range(50)},
            limits=Limits(queues=3),
        )

    stalled = [
        each.labels["queue"] for each in fired(tenants(untouched(4)), seconds=6 * MINUTE).notifications
    ]

    assert fired(tenants(moving(4)), seconds=6 * MINUTE).names() == []
    assert len(stalled) <= 4
    assert "__other__" in stalled
