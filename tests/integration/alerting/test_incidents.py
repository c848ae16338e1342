"""The words that each incident of docs/incidents.md gets.

Those that need a real server are in test_incident_status.py, or with their feature: a wrong prefix and
unreadable payloads in drivers/test_redis.py, a missing hash tag in test_cluster.py, a lock's key in
test_locks.py.
"""

import re
from dataclasses import replace

import pytest

from laravel_queue_exporter.app_folder.app import read_app
from laravel_queue_exporter.audit.auditor import audit_app
from laravel_queue_exporter.model.audit_view import AuditView, CheckCount
from laravel_queue_exporter.model.failed_table import ExceptionCount, FailedTableView
from laravel_queue_exporter.model.readings import Job, QueueCount, RedisInfo
from laravel_queue_exporter.model.snapshot import Burst, MostAttempts, Report
from laravel_queue_exporter.model.workers import Pause, WorkerFacts
from tests.support.laravel.app_folders import make_app
from tests.support.laravel.audited_apps import REDIS, horizon, job, overlapping
from tests.support.laravel.payloads import JOB_CLASS
from tests.support.simulation.alerts import (
    HOUR,
    MINUTE,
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
from tests.support.simulation.counts import lease, listed, rows
from tests.support.simulation.driver import Run
from tests.support.simulation.locks import OVERLAP_KEY, SYNC, UNIQUE_KEY
from tests.support.simulation.store import DRIVERS

EMPTY = QueueCount(expired=0)
TRANSCODE = "App\\Jobs\\Transcode"
REDIS_INFO = RedisInfo(
    maxmemory=100, used_memory=50, maxmemory_policy="noeviction", zrem_calls=0, run_id="a", evicted_keys=0
)


@pytest.fixture
def finding(new_folder):
    """The one finding of a check, on a fresh app with these files."""

    def find(check, files=None, *, horizon=False, **env):
        app = read_app(make_app(new_folder("app"), env=REDIS | env, files=files, horizon=horizon))
        (found,) = (each for each in audit_app(app).findings if each.check == check)
        return found

    return find


def says(text, *parts):
    assert [part for part in parts if part not in text] == [], text


def table_of(exception, **figures):
    exceptions = (ExceptionCount(exception_class=exception, rows=480),)
    return FailedTableView(**({"oldest_days": None, "size_bytes": None} | figures), exceptions=exceptions)


def test_app_env_matches_no_horizon_environment(finding):
    found = finding("horizon-environment-missing", horizon(), horizon=True, APP_ENV="staging")
    count = CheckCount(check=found.check, severity=found.severity, count=1, message=found.message, place="")
    audit = Report(audits=(AuditView(application="shop", findings=(count,), unknown=0),))

    alerts = fired(under_horizon(lambda _: master("no_supervisors"), lambda _: listed(9)), lambda _: audit)

    assert found.severity == "error"
    assert alerts.names() == alerts.names("critical") == ["HorizonDown"]
    says(alerts.text("HorizonDown"), "no supervisors in the environment staging", "has production, local")


@pytest.mark.parametrize("seen_busy", [lambda _: True, lambda at: at % 30 == 20], ids=["busy", "light"])
def test_no_worker_lists_the_queue(seen_busy):
    story = queues(lambda at: replace(EMPTY, reserved=seen_busy(at)), others=lambda _: {"mail": listed(7)})

    alerts = fired(story)

    assert alerts.names() == alerts.names("critical") == ["Stalled"]
    says(alerts.text("Stalled"), "shop/redis/mail", "Workers are busy on: default.", "--queue")


def test_no_horizon_supervisor_lists_the_queue():
    alerts = fired(under_horizon(lambda _: master(), lambda _: EMPTY, others=lambda _: {"mail": listed(7)}))

    says(alerts.text("HorizonQueueUnserved"), "shop/redis/mail (7)", "Its supervisors list default.")
    assert alerts.names("critical") == ["Stalled"]


def test_the_workers_have_exited():
    alerts = fired(queues(lambda _: rows(42, head_id=1), driver="database"))

    assert alerts.names() == alerts.names("critical") == ["Stalled"]
    says(alerts.text("Stalled"), "nothing has been taken for 5m 10s", "Ready: 42")


def test_horizon_has_a_heartbeat_and_its_release_is_gone():
    alerts = fired(under_horizon(lambda _: master(), lambda _: listed(9)))

    assert alerts.names() == alerts.names("critical") == ["Stalled"]
    says(alerts.text("Stalled"), "restart them", "old release")


@pytest.mark.parametrize("driver", DRIVERS)
def test_workers_stay_on_the_old_primary_after_a_failover(driver):
    def filling(at):
        return listed(1 + at) if driver == "redis" else rows(1 + at, head_id=1)

    alerts = fired(queues(filling, driver=driver))

    assert alerts.names() == alerts.names("critical") == ["Stalled"]
    says(alerts.text("Stalled"), "restart them", "the old primary after a failover")


def test_maintenance_mode_is_left_on():
    def down():
        return queues(lambda _: listed(9), notes=lambda _: WorkerFacts(pauses=(Pause("maintenance"),)))

    alerts = fired(down(), seconds=31 * MINUTE)

    assert fired(down(), seconds=29 * MINUTE).names() == []
    assert alerts.names() == ["PausedTooLong"]
    says(alerts.text("PausedTooLong"), "maintenance mode", "php artisan up")


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_two_hour_job_on_a_ninety_second_lease(driver):
    again = (Run(91 * n + 0.2, 91 * n + 91.2, attempt=n + 1, timeout=7200, tries=0) for n in range(5))

    alerts = fired(runs(*again, driver=driver), seconds=8 * MINUTE)

    assert alerts.names("critical") == ["LeaseBreached"]
    assert "CrashLoop" not in alerts.names()
    says(
        alerts.text("LeaseBreached"),
        TRANSCODE,
        "retry_after 90s, timeout 7200s",
        "runs it again",
        "Raise retry_after above 7200",
    )


def test_retry_after_is_set_on_the_job(finding):
    found = finding("job-retry-after-ignored", job(body="public $retry_after = 900; public $timeout = 600;"))

    says(found.message, TRANSCODE, "does nothing: the lease belongs to the connection")


def test_the_next_worker_fails_a_job_that_is_still_running():
    alerts = fired(runs(Run(0.2, 90.4, timeout=600, tries=1)), seconds=2 * MINUTE)

    says(
        alerts.text("LeaseBreached"),
        "records it as failed, because it has no tries left. But it may still be running.",
        "may finish: check before you retry",
    )


def test_a_timeout_that_only_the_payload_shows():
    waiting = Job(uuid="job", job_class=TRANSCODE, timeout=600)

    alerts = fired(queues(lambda _: listed(1, next_job=waiting)), seconds=MINUTE)

    says(alerts.text("UnsafeTimeout"), f"{TRANSCODE}: retry_after 90s, timeout 600s", "above 600")


def test_a_run_survives_its_timeout_under_sound_timers():
    story = runs(Run(0.2, 90.4, timeout=60, tries=3), Run(90.5, 100, attempt=2, timeout=60, tries=3))

    alerts = fired(story, seconds=2 * MINUTE)

    assert alerts.names() == ["JobAbandoned"]
    says(alerts.text("JobAbandoned"), "died or hung", "A duplicate is still possible")


def test_horizon_waits_for_less_than_a_jobs_timeout(finding):
    found = finding(
        "job-timeout-exceeds-horizon", horizon() | job(body="public $timeout = 80;"), horizon=True
    )

    says(found.message, TRANSCODE, "80s", "60s", "On a deploy", "kills the job")


def test_an_overlap_lock_outlives_its_job(finding):
    alerts = fired(endless_lock(OVERLAP_KEY))

    says(
        alerts.text("LockOrphaned"),
        SYNC,
        "Their jobs are not in any watched queue",
        "dropped under dontRelease()",
    )
    assert re.search(r"held for at least 15m \d\ds", alerts.text("LockOrphaned"))
    assert (
        "expireAfter" in finding("overlap-lock-never-expires", job(body=overlapping("->dontRelease()"))).fix
    )


def test_a_unique_lock_has_no_job():
    says(fired(endless_lock(UNIQUE_KEY)).text("LockOrphaned"), SYNC, "Each new dispatch", "is dropped")


def with_attempts(attempts, count):
    return lambda _: replace(count, most_attempts=MostAttempts(attempts=attempts, limit=255, row_id=8812))


def test_the_first_row_has_all_the_attempts_that_its_column_holds():
    alerts = fired(queues(with_attempts(255, rows(40, head_id=8812)), driver="database"))

    assert alerts.names("critical") == ["Stalled"]
    says(alerts.text("Stalled"), "blocking it", "255 attempts", "id 8812", "Widen the attempts column")


def test_releases_drive_attempts_towards_that_limit():
    def at(attempts):
        return fired(
            queues(with_attempts(attempts, QueueCount(delayed=1)), driver="database"), seconds=MINUTE
        )

    assert at(200).names() == []
    says(at(210).text("AttemptsNearLimit"), "82%", "id 8812")


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_job_runs_out_of_memory_for_ever(driver):
    again = (Run(91 * n + 0.2, 91 * n + 91.2, "a1b2", n + 1, timeout=60, tries=0) for n in range(5))

    alerts = fired(runs(*again, driver=driver), seconds=8 * MINUTE)

    says(alerts.text("CrashLoop"), f"{TRANSCODE}, job a1b2: 3 leases ran out", "out-of-memory")


def test_one_job_kills_the_only_worker_at_every_start():
    def held(at):
        return [lease(at // 100 * 100, retry_after=90, attempt=at // 100 + 1, timeout=60)]

    alerts = fired(queues(lambda _: listed(30, reserved=1), held=held))

    assert alerts.names("critical") == ["Stalled"]
    says(alerts.text("Stalled"), "blocking it", f"{TRANSCODE}, job job", "a limit on tries")


def test_a_rate_limit_uses_up_the_attempts():
    def failing_beside(run):
        story = failed_jobs(lambda at: 20 * (at == 120), reason="max_attempts")
        return fired(runs(run), story, seconds=3 * MINUTE)

    released, overran = failing_beside(Run(0.2, 1)), failing_beside(Run(0.2, 95))

    assert released.names() == ["FailuresHigh"]
    says(
        released.text("FailuresHigh"),
        f"{JOB_CLASS} (max_attempts): 20",
        "releases probably used up the attempts",
    )
    says(overran.text("FailuresHigh"), "whether its first run finished")


def test_failures_share_one_exception(finding):
    exception = "Illuminate\\Database\\Eloquent\\ModelNotFoundException"

    alerts = fired(failed_jobs(lambda _: 20, table=table_of(exception)), seconds=MINUTE)

    says(alerts.text("FailuresHigh"), f"{JOB_CLASS} (exception): 20", f"{exception} (480)")
    advice = finding("after-commit-off")
    assert advice.severity == "info"
    says(advice.fix, "if jobs fail with ModelNotFoundException")


def test_nobody_prunes_failed_jobs():
    table = table_of("PDOException", oldest_days=700, size_bytes=9e9)

    alerts = fired(failed_jobs(lambda _: 0, stored=lambda _: 400_000, table=table), seconds=HOUR)

    assert alerts.names() == alerts.names("info") == ["FailedTableLarge"]
    says(
        alerts.text("FailedTableLarge"), "400000 rows", "9,000 MB", "700 days", "PDOException", "prune-failed"
    )


def test_history_fills_redis_while_the_queues_stay_short():
    story = queues(lambda at: listed(12, str(at), taken=5))

    alerts = fired(story, redis_info(lambda _: replace(REDIS_INFO, used_memory=95)))

    assert alerts.names() == ["RedisMemoryHigh"]
    says(alerts.text("RedisMemoryHigh"), "95%", "Jobs in its queues: 12.", "Horizon's history")


def test_huge_payloads_fill_redis():
    huge = Job(uuid="job", job_class=TRANSCODE, payload_bytes=7_000_000)
    full = redis_info(lambda at: replace(REDIS_INFO, refusals={"OOM": at}))

    alerts = fired(queues(lambda _: listed(1, next_job=huge)), full, seconds=MINUTE)

    says(alerts.text("PayloadLarge"), "7000000 bytes", TRANSCODE, "log context")
    assert alerts.names("critical") == ["RedisRefusingWrites"]
    says(alerts.text("RedisRefusingWrites"), "it is out of memory")


def test_a_failed_snapshot_stops_writes():
    alerts = fired(redis_info(lambda _: replace(REDIS_INFO, snapshot_failure_stops_writes=True)), seconds=0)

    assert alerts.names("critical") == ["RedisRefusingWrites"]
    says(alerts.text("RedisRefusingWrites"), "it cannot write to its disk")


def test_very_many_delayed_jobs_fall_due_together():
    count = replace(EMPTY, delayed=300_000, delayed_burst=Burst(at=START + 1800, jobs=300_000))

    alerts = fired(queues(lambda _: count), seconds=0)

    assert alerts.names() == alerts.names("warning") == ["DelayedBurst"]
    says(alerts.text("DelayedBurst"), "300000 delayed jobs", "08:30:00 UTC", "migration_batch_size")


def test_clearing_the_cache_flushes_the_queues(finding):
    found = finding("cache-shares-queue-database", CACHE_STORE="redis", REDIS_CACHE_DB=0)

    alerts = fired(redis_info(lambda _: REDIS_INFO, lost_at=lambda at: 1200 * (at == 10)), seconds=MINUTE)

    assert found.severity == "error"
    says(found.message, "deletes every queued job")
    assert alerts.names("critical") == ["RedisDataLost"]
    says(alerts.text("RedisDataLost"), "a flush", "at least 1200")
