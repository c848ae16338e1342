"""A reload swaps the settings and loses nothing: no count, clock, alert or scrape."""

import signal

import pytest

from tests.support.alerts.config import write_config
from tests.support.alerts.receivers import PagerDuty
from tests.support.laravel.deployed_app import DeployedApp
from tests.support.laravel.stored_queues import DatabaseQueues, RedisQueues

RELOADED = "The settings were reloaded"
# Run by Python as it starts. It picks the moment that a `systemctl reload` could only hit by chance.
EDIT_AND_HANG_UP = """
import os, signal, sys

def on_import(event, arguments):
    if event == "import" and arguments[0] == {module!r} and os.path.exists({edited!r}):
        os.replace({edited!r}, {file!r})
        os.kill(os.getpid(), signal.SIGHUP)

if "serve" in sys.orig_argv:
    sys.addaudithook(on_import)
"""


def hang_up(daemon, outcome=RELOADED):
    """Every scrape on the way must be answered, with every source up."""
    before = daemon.log.count(outcome)
    published = daemon.status()["generated_at"]
    daemon.send_signal(signal.SIGHUP)
    later = set()

    def is_published_anew():
        logged = daemon.log.count(outcome) > before
        status = daemon.status()
        assert all(source["up"] for source in status["sources"]), status["sources"]
        later.update([status["generated_at"]] if logged else [])
        return len(later - {published}) > 1

    daemon.wait_for(is_published_anew)
    return daemon.metrics()


@pytest.fixture
def pagerduty(cleanup):
    return cleanup.enter_context(PagerDuty())


def test_counts_clocks_and_incidents_outlast_sighup(
    tmp_path, redis_server, sqlite_database, pagerduty, start_daemon
):
    file = tmp_path / "queues.yaml"

    def configure(interval, worker_tries):
        file.write_text(f"""
            interval: {interval}
            applications:
              shop:
                connections:
                  redis: {{driver: redis, url: "{redis_server.url}", prefix: laravel_database_,
                          retry_after: 2, worker_tries: {worker_tries}}}
                failed_jobs: {{url: "{sqlite_database.url}"}}
            alerts:
              overrides: [{{alert: LaravelQueueStalled, match: {{queue: mail}}, threshold: 0}}]
              receivers: [{{type: pagerduty, url: "{pagerduty.url}", routing_key: {pagerduty.routing_key}}}]
        """)

    configure(0.5, 1)
    daemon = start_daemon("--config", file)
    daemon.wait_until_up()
    jobs, failures = RedisQueues(redis_server.client, retry_after=2), DatabaseQueues(sqlite_database)
    jobs.ready(queue="mail")
    jobs.reserved()
    failures.failed()
    before = daemon.wait_for_metrics(
        lambda m: (
            m.total("lease_breaches_total") == m.total("failures_total") == 1
            and m.total("notices_sent_total") == 2
        )
    )

    for settings in ((0.5, 2), (0.6, 2)):  # The first replaces the queues' collector, and the second all.
        configure(*settings)
        after = hang_up(daemon)
        for name in ("lease_breaches_total", "recent_lease_breaches", "failures_total", "recent_failures"):
            assert after.total(name) == 1, name
        assert after.total("notices_sent_total") == 2
        status = daemon.status()
        assert [count["total"] for queue in status["queues"] for count in queue["breach_counts"]] == [1]
        assert [count["total"] for count in status["failed_jobs"][0]["failures"]] == [1]
        assert [delivery["sent"] for delivery in status["deliveries"]] == [2]
        assert after.value("stalled_seconds", queue="mail") > before.value("stalled_seconds", queue="mail")
        before = after

    assert pagerduty.actions == ["trigger", "trigger"]
    assert len(daemon.logged_breaches()) == 1
    failures.failed()
    daemon.wait_for_metrics(lambda metrics: metrics.total("failures_total") == 2)
    redis_server.client.delete(jobs.key("mail"))
    pagerduty.wait_for(lambda: pagerduty.actions == ["trigger", "trigger", "resolve"])


@pytest.mark.parametrize("module", ["click", "aiohttp"], ids=["before the settings are read", "after"])
def test_sighup_during_the_start_is_neither_fatal_nor_lost(module, tmp_path, redis_server, start_daemon):
    file = write_config(tmp_path / "queues.yaml", redis=redis_server, retry_after=90)
    edited = write_config(tmp_path / "edited.yaml", redis=redis_server, retry_after=120)
    hook = EDIT_AND_HANG_UP.format(module=module, edited=str(edited), file=str(file))
    (tmp_path / "sitecustomize.py").write_text(hook)

    daemon = start_daemon("--config", file, env={"PYTHONPATH": tmp_path})

    daemon.wait_for(lambda: f"{RELOADED} on SIGHUP" in daemon.log)
    daemon.wait_for_value("retry_after_seconds", 120)


def test_an_outbox_outlasts_sighup(tmp_path, redis_server, pagerduty, start_daemon):
    def configure(threshold):
        overrides = [{"alert": "LaravelQueueStalled", "threshold": threshold}]
        receivers = [pagerduty.receiver]
        return write_config(tmp_path / "q.yaml", redis=redis_server, overrides=overrides, receivers=receivers)

    pagerduty.answer = (500, {})
    RedisQueues(redis_server.client).ready()
    daemon = start_daemon("--config", configure(0))
    daemon.wait_for_metrics(lambda metrics: metrics.total("notices_failed_total") > 0)

    configure("100ms")
    assert hang_up(daemon).total("notices_waiting") == 1
    pagerduty.answer = None

    daemon.wait_for_value("notices_waiting", 0)
    assert pagerduty.actions == ["trigger"]


def test_wrong_settings_are_refused_and_fixed_ones_stay(tmp_path, redis_server, start_daemon):
    file = tmp_path / "queues.yaml"
    head = f"applications: {{shop: {{connections: {{redis: {{driver: redis, url: '{redis_server.url}', "
    file.write_text(head + "prefix: a, retry_after: 90}}}}\n")
    daemon = start_daemon("--config", file, "--interval", "0.5", "--listen", "127.0.0.1:0")
    loaded_at = daemon.wait_until_up().value("config_last_reload_success_timestamp_seconds")

    file.write_text(head + "prefix: a, retry_after: soon}}}}\nintervl: 1\n")
    refused = hang_up(daemon, "were not reloaded")

    assert (refused.value("config_last_reload_successful"), refused.value("retry_after_seconds")) == (0, 90)
    assert refused.value("config_last_reload_success_timestamp_seconds") == loaded_at
    (line,) = (line for line in daemon.log.splitlines() if "queues.yaml" in line)
    assert "retry_after: must be a duration" in line
    assert "intervl: unknown key" in line

    file.write_text(head + "prefix: a, retry_after: 120}}}}\n")
    accepted = hang_up(daemon)

    assert (accepted.value("config_last_reload_successful"), accepted.value("retry_after_seconds")) == (
        1,
        120,
    )
    assert accepted.value("config_last_reload_success_timestamp_seconds") > loaded_at


def test_a_deploy_is_picked_up_but_not_half_of_one(tmp_path, redis_server, start_daemon):
    site = DeployedApp(tmp_path / "site", redis_server)
    daemon = start_daemon("--app", site.current, "--interval", "0.5")
    daemon.wait_for_value("retry_after_seconds", 1800, queue="transcode")
    config = (site.current / "config/queue.php").read_text()

    site.deploy({"config/queue.php": config[: len(config) // 2]})
    broken = daemon.wait_for_value("config_last_reload_successful", 0)

    assert broken.value("retry_after_seconds", queue="transcode") == 1800
    assert "The old ones are still in use" in daemon.log

    site.deploy({"config/queue.php": config.replace("1800", "3600")})
    daemon.wait_for_value("retry_after_seconds", 3600, queue="transcode")
