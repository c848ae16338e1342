"""Real workers, real stores and the real daemon."""

import signal

import pytest

from tests.support.laravel.app import LAB_JOB_CLASS, Job
from tests.support.laravel.payloads import payload
from tests.support.laravel.stored_queues import REDIS_PREFIX, DatabaseQueues, RedisQueues
from tests.support.product.fresh_scrape import fresh_scrape


@pytest.fixture
def app_on(create_app, create_database, start_redis):
    def create(store, retry_after):
        if store == "redis":
            return create_app(
                redis=start_redis(), database=create_database("sqlite"), retry_after=retry_after
            )
        return create_app(database=create_database(store), retry_after=retry_after)

    return create


@pytest.fixture
def serve(start_daemon):
    def start(app, *flags, **options):
        prefix = ["--redis-prefix", REDIS_PREFIX] if app.redis else []
        daemon = start_daemon(*app.source_flags, *prefix, "--interval", 1, *flags, **options)
        daemon.wait_until_up()
        return daemon

    return start


@pytest.mark.parametrize("store", ["redis", "mysql", "pgsql", "sqlite"])
def test_an_overrun_is_counted_once_and_logged_while_a_release_and_a_retry_are_not(store, app_on, serve):
    app = app_on(store, retry_after=6)
    daemon = serve(app, "--retry-after", 6)
    app.start_workers(3, timeout=30)

    twice, falsely_failed, *_ = app.dispatch_all(
        [
            Job(past_deadline=2, tries=3, timeout=20),
            Job(past_deadline=2, tries=1),
            Job(releases=1, tries=3),
            Job(throws=1, tries=3),
        ]
    )
    app.wait_for_events("end", 5, outcome="ok")
    metrics = fresh_scrape(daemon)

    assert sorted(daemon.logged_breaches()) == sorted([(twice, 1), (falsely_failed, 1)])
    assert metrics.value("lease_breaches_total", job_class=LAB_JOB_CLASS, timeout="unsafe") == 1
    assert metrics.value("recent_lease_breaches", job_class=LAB_JOB_CLASS, timeout="unknown") == 1
    assert f"uuid={twice} attempt=1 retry_after=6 timeout=20 next=run_again" in daemon.log
    assert f"uuid={falsely_failed} attempt=1 retry_after=6 timeout=unknown next=fail" in daemon.log
    assert metrics.value("failures_total", job_class=LAB_JOB_CLASS, reason="max_attempts") == 1


def test_a_redis_url_alone_is_enough_to_catch_a_breach_and_learn_retry_after(
    create_app, redis_server, start_daemon
):
    app = create_app(redis=redis_server, retry_after=6)
    daemon = start_daemon("--redis-url", redis_server.url)
    daemon.wait_until_up()
    app.start_workers(2)

    app.dispatch(past_deadline=1, sleep=2, tries=2, timeout=20)

    daemon.wait_for_value("lease_breaches_total", 1, application="laravel", timeout="unsafe")
    app.dispatch(6, sleep=1.3, timeout=20)
    daemon.wait_for_value("retry_after_seconds", 6, queue="default")
    daemon.wait_for_value("timeout_margin_seconds", -14, queue="default")


@pytest.mark.parametrize("store", ["redis", "mysql"])
@pytest.mark.parametrize("skew", [-10, -2, 2, 10])
def test_skewed_workers_are_reported_and_their_healthy_jobs_are_no_breach(store, skew, app_on, serve):
    app = app_on(store, retry_after=6)
    daemon = serve(app, "--retry-after", 6)
    app.start_workers(2, clock_offset=skew)

    app.dispatch(4, sleep=3.9, clock_offset=skew)
    daemon.wait_for_metrics(lambda metrics: metrics.total("timers_disagree") == 1)
    app.wait_for_events("end", 4)

    assert fresh_scrape(daemon).total("lease_breaches_total") == 0
    assert ("ahead" if skew > 0 else "behind") in daemon.status()["connections"][0]["timers_disagree"]


@pytest.mark.parametrize(("store", "offset"), [("redis", -3600), ("mysql", 3600), ("pgsql", -10)])
def test_the_monitors_own_clock_does_not_matter(store, offset, app_on, serve):
    app = app_on(store, retry_after=5)
    daemon = serve(app, "--retry-after", 5, clock_offset=offset)
    app.start_workers(3)

    overrun, _ = app.dispatch_all([Job(past_deadline=1), Job(sleep=2)])
    app.wait_for_events("end", 2)
    metrics = fresh_scrape(daemon)

    assert daemon.logged_breaches() == [(overrun, 1)]
    assert metrics.total("timers_disagree") == 0


@pytest.mark.parametrize("store", ["redis", "pgsql"])
def test_too_low_a_retry_after_is_reported_and_gives_no_breach(store, app_on, serve):
    app = app_on(store, retry_after=60)
    daemon = serve(app, "--retry-after", 4)
    app.start_workers(3)

    long_job, *_ = app.dispatch_all([Job(sleep=8), *[Job(sleep=0.3)] * 60])
    daemon.wait_for_metrics(lambda metrics: metrics.total("timers_disagree") == 1)
    app.wait_for_events("end", uuid=long_job)

    assert fresh_scrape(daemon).total("lease_breaches_total") == 0


def test_too_high_a_retry_after_on_a_database_is_reported_and_the_proven_breach_counts(app_on, serve):
    app = app_on("mysql", retry_after=4)
    daemon = serve(app, "--retry-after", 90)
    app.start_workers(2)

    app.dispatch(past_deadline=3, sleep=2.5, tries=2)

    metrics = daemon.wait_for_value("lease_breaches_total", 1)
    assert metrics.value("timers_disagree") == 1


def test_a_killed_worker_with_a_safe_timeout_is_a_breach_of_the_safe_kind(app_on, serve):
    app = app_on("redis", retry_after=4)
    daemon = serve(app, "--retry-after", 4, "--worker-timeout", 2)
    app.start_worker(timeout=2)

    app.dispatch(kills=1)

    daemon.wait_for_value("lease_breaches_total", 1, timeout="safe")
    metrics = daemon.wait_for_value("expired_leases", 1, connection="redis")
    assert metrics.value("backlog_jobs", connection="redis") == 1
    assert metrics.total("duplicate_risk_jobs") == 0


def test_lease_checks_missed_while_the_monitor_was_stopped_are_counted(redis_server, start_daemon):
    daemon = start_daemon("--redis-url", redis_server.url, "--redis-prefix", REDIS_PREFIX, "--interval", 1)
    daemon.wait_until_up()
    fresh_scrape(daemon)

    daemon.freeze()
    resume_at = redis_server.client.time()[0] + 3
    redis_server.process.wait_for(lambda: redis_server.client.time()[0] >= resume_at)
    daemon.thaw()

    daemon.wait_for_metrics(lambda metrics: metrics.value("late_lease_looks_total") >= 1)


@pytest.mark.parametrize("filler", [0, 100_000], ids=["small", "past the limit on bytes"])
def test_hundreds_of_leases_due_in_one_second_are_each_counted_once(redis_server, start_daemon, filler):
    queues = RedisQueues(redis_server.client)
    for _ in range(400):
        queues.reserved(payload(filler="x" * filler), queue="staged")
    flags = ["--redis-url", redis_server.url, "--redis-prefix", REDIS_PREFIX, "--interval", 1]
    daemon = start_daemon(*flags)
    daemon.wait_until_up()

    staged, due = queues.key("staged", ":reserved"), "due"
    redis_server.client.zunionstore(due, {staged: 0})
    redis_server.client.delete(staged)
    redis_server.client.eval(
        "for _, job in ipairs(redis.call('zrange', KEYS[1], 0, -1)) do "
        "redis.call('zadd', KEYS[2], ARGV[1], job) end",
        *(2, due, queues.key("default", ":reserved"), redis_server.client.time()[0] + 5),
    )

    daemon.wait_for_value("expired_leases", 400, queue="default")
    assert fresh_scrape(daemon).total("lease_breaches_total") == 400


def test_a_restart_keeps_recent_breaches_and_counts_none_again(sqlite_database, start_daemon, tmp_path):
    flags = [
        "--database-url",
        sqlite_database.url,
        "--retry-after",
        3,
        "--interval",
        1,
        "--state-dir",
        tmp_path,
    ]
    first = start_daemon(*flags)
    first.wait_until_up()
    DatabaseQueues(sqlite_database).reserved(queue="video")
    first.wait_for_value("lease_breaches_total", 1)
    first.terminate()

    second = start_daemon(*flags)
    second.wait_until_up()
    sqlite_database.execute("UPDATE jobs SET attempts = 2, reserved_at = unixepoch()")
    second.wait_for_value("expired_leases", 0, queue="video")
    sqlite_database.execute("DELETE FROM jobs")
    metrics = fresh_scrape(second)

    assert 1 not in [attempt for _, attempt in second.logged_breaches()]
    assert metrics.value("recent_lease_breaches") == 1 + len(second.logged_breaches())


def test_a_kill_at_the_log_line_of_a_breach_does_not_lose_it(redis_server, start_daemon, tmp_path):
    flags = ["--redis-url", redis_server.url, "--redis-prefix", REDIS_PREFIX, "--retry-after", 4]
    flags += ["--interval", 1, "--state-dir", tmp_path]
    first, jobs = start_daemon(*flags), RedisQueues(redis_server.client, retry_after=4)
    first.wait_until_up()
    job = jobs.reserved()

    first.wait_for(first.logged_breaches, interval=0.001)
    first.send_signal(signal.SIGKILL)
    first.wait()
    jobs.delete(job)

    second = start_daemon(*flags)
    second.wait_for_value("recent_lease_breaches", 1)
    [page] = (each for each in second.status()["problems"] if each["severity"] == "critical")
    assert job["uuid"] in page["summary"]
