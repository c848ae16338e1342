"""The real daemon pages once for each cause, and loses nothing on the way."""

import json
import socket
import time

import pytest

from tests.support.alerts.config import write_config
from tests.support.alerts.receivers import HttpStandIn, Mailbox, PagerDuty, Webhook
from tests.support.laravel.payloads import JOB_SECRET, encode, payload
from tests.support.laravel.stored_queues import DatabaseQueues, RedisQueues
from tests.support.product.cli import EXECUTABLE, cli_env, grant, run_cli
from tests.support.servers.alertmanager import AlertmanagerServer
from tests.support.system.process import Process

STALLED, BREACHED = "LaravelQueueStalled", "LaravelQueueLeaseBreached"
SOURCE_DOWN = "LaravelQueueSourceDown"
QUICK_STALL = {"alert": STALLED, "threshold": 0}
NO_AOF_ALERT = {"alert": "LaravelQueueRedisPersistenceUnsafe", "enabled": False}


@pytest.fixture
def pagerduty(cleanup):
    return cleanup.enter_context(PagerDuty())


@pytest.fixture
def webhook(cleanup):
    return cleanup.enter_context(Webhook())


@pytest.fixture
def config(tmp_path):
    return lambda **options: write_config(tmp_path / "queues.yaml", **options)


@pytest.fixture
def serve(start_daemon, tmp_path):
    """Each daemon of a test has the same state folder."""
    return lambda file, **options: start_daemon(
        "--config", file, "--state-dir", tmp_path / "state", **options
    )


@pytest.fixture
def jobs(redis_server):
    return RedisQueues(redis_server.client)


@pytest.fixture
def stall_config(config, redis_server):
    """A job that nobody takes is a stall at once."""
    return lambda *stand_ins, **more: config(
        **{"redis": redis_server, "overrides": [QUICK_STALL], "receivers": [s.receiver for s in stand_ins]}
        | more
    )


def problem(daemon, name):
    response = daemon.get("/api/status")
    problems = response.json()["problems"] if response.status == 200 else []
    return next((each for each in problems if each["name"] == name), None)


def pass_a_poll(daemon):
    """Whatever was going to be sent has been by then."""
    seen = set()
    daemon.wait_for_metrics(lambda _: seen.add(daemon.status()["generated_at"]) or len(seen) > 1)
    daemon.wait_for_metrics(lambda metrics: metrics.total("notices_waiting") == 0)


def saved_notifications(daemon):
    state = daemon.state_dir / "alerts.json"
    receivers = json.loads(state.read_text())["receivers"] if state.exists() else {}
    return sum(len(receiver["outbox"]) for receiver in receivers.values())


def names(pagerduty):
    return [incident["payload"]["class"] for incident in pagerduty.incidents]


def test_a_real_overrun_pages_with_the_job_the_timers_and_the_fix(
    config, serve, create_app, redis_server, pagerduty
):
    options = {"redis": redis_server, "retry_after": 4, "receivers": [pagerduty.receiver]}
    app, daemon = create_app(redis=redis_server, retry_after=4), serve(config(**options))
    daemon.wait_until_up()
    (uuid,) = app.dispatch(timeout=1800, tries=3, sleep=60)
    app.start_worker()
    (incident,) = pagerduty.wait_for(lambda: pagerduty.incidents)
    summary = incident["payload"]["summary"]
    for part in (
        BREACHED,
        "LabJob",
        "shop/redis/default",
        uuid,
        "retry_after 4s, timeout 1800s",
        "runs it again",
    ):
        assert part in summary
    assert "Raise retry_after above 1800, or move the job to its own connection and queue" in summary
    assert [link["href"] for link in incident["links"]] == [
        f"{daemon.url}/runbooks/{BREACHED}.md",
        f"{daemon.url}/",
    ]
    assert incident["payload"]["source"] == socket.gethostname()
    daemon.terminate()
    serve(config(**options, overrides=[{"alert": BREACHED, "enabled": False}]))
    pagerduty.wait_for(lambda: not pagerduty.open)
    assert pagerduty.actions == ["trigger", "resolve"]


def test_fifty_breaches_are_one_incident_which_resolves_after_an_hour(
    config, serve, sqlite_database, pagerduty
):
    file = config(database=sqlite_database, retry_after=3, receivers=[pagerduty.receiver])
    daemon = serve(file)
    daemon.wait_until_up()
    jobs = DatabaseQueues(sqlite_database)
    first = jobs.reserved(payload(timeout=600))
    pagerduty.wait_for(lambda: pagerduty.open)
    jobs.delete(first)
    row = {"queue": "default", "attempts": 1} | dict.fromkeys(
        ("reserved_at", "available_at", "created_at"), int(time.time())
    )
    sqlite_database.insert("jobs", [row | {"payload": encode(payload(timeout=600))} for _ in range(49)])
    daemon.wait_for_metrics(lambda metrics: metrics.total("recent_lease_breaches") == 50)
    pass_a_poll(daemon)
    assert (pagerduty.actions, names(pagerduty)) == (["trigger"], [BREACHED])
    assert JOB_SECRET not in json.dumps(pagerduty.bodies)
    daemon.terminate()
    sqlite_database.execute("DELETE FROM jobs")
    serve(file, clock_offset=3700)
    pagerduty.wait_for(lambda: not pagerduty.open)
    assert (pagerduty.actions, names(pagerduty)) == (["trigger", "trigger", "resolve"], [BREACHED])
    assert len(pagerduty.bodies[1]["payload"]["custom_details"]["new_jobs"].split()) == 49


def test_a_receiver_that_hangs_or_fails_holds_up_nothing_and_loses_nothing(
    stall_config, serve, jobs, pagerduty, webhook, cleanup
):
    hanging = cleanup.enter_context(Webhook())
    hanging.answering.clear()
    pagerduty.next_answers = [(429, {"Retry-After": "2"}), (503, {})]
    daemon = serve(stall_config(hanging, pagerduty, webhook, overrides=[QUICK_STALL, NO_AOF_ALERT]))
    jobs.ready()
    webhook.wait_for(lambda: webhook.bodies)
    jobs.client.delete(jobs.key())
    webhook.wait_for(lambda: len(webhook.bodies) == 2)
    assert hanging.bodies == []
    hanging.answering.set()
    pagerduty.wait_for(lambda: pagerduty.actions == ["trigger", "resolve"])
    assert pagerduty.requests[1].time - pagerduty.requests[0].time >= 2
    hanging.wait_for(lambda: [body["status"] for body in hanging.bodies][-2:] == ["firing", "resolved"])
    metrics = daemon.wait_for_value("notices_sent_total", 2, receiver="pagerduty")
    assert metrics.value("notices_failed_total", receiver="pagerduty") == 2


def test_a_400_is_dropped_and_counted_and_the_next_notification_is_sent(stall_config, serve, jobs, pagerduty):
    pagerduty.next_answers = [(400, {})]
    jobs.ready()
    daemon = serve(stall_config(pagerduty))
    daemon.wait_for_value("notices_dropped_total", 1)
    jobs.client.delete(jobs.key())
    pagerduty.wait_for(lambda: pagerduty.actions == ["resolve"])
    assert len(pagerduty.requests) == 2


def test_unsent_notifications_survive_kill_9_and_no_secret_is_kept(stall_config, serve, jobs, pagerduty):
    pagerduty.stop()
    jobs.ready()
    file = stall_config(pagerduty)
    daemon = serve(file)
    daemon.wait_for_value("notices_waiting", 1)
    jobs.client.delete(jobs.key())
    daemon.wait_for(lambda: saved_notifications(daemon) == 2)
    status = run_cli("status", "--url", daemon.url).stdout
    assert "Cannot send to pagerduty" in status
    for text in (
        (daemon.state_dir / "alerts.json").read_text(),
        daemon.log,
        status,
        json.dumps(daemon.status()),
    ):
        assert pagerduty.routing_key not in text
        assert pagerduty.url not in text
    daemon.kill()
    pagerduty.start()
    serve(file)
    pagerduty.wait_for(lambda: pagerduty.actions == ["trigger", "resolve"])


def test_an_outage_is_one_alert_and_neither_it_nor_kill_9_resolves_or_repeats(
    stall_config, serve, jobs, redis_server, pagerduty
):
    overrides = [QUICK_STALL, {"alert": SOURCE_DOWN, "for": "1s"}]
    file = stall_config(pagerduty, overrides=overrides, queues=["a", "b"])
    jobs.ready()
    jobs.client.save()
    daemon = serve(file)
    pagerduty.wait_for(lambda: pagerduty.open)
    redis_server.kill()
    daemon.wait_for_value("notices_sent_total", 2)
    daemon.wait_for(lambda: saved_notifications(daemon) == 0)
    summary = problem(daemon, STALLED)["summary"]
    daemon.kill()
    daemon = serve(file)
    daemon.wait_for_metrics(lambda _: daemon.status()["watched_seconds"] > 5)  # Past the wait after a start.
    assert problem(daemon, STALLED)["summary"] == summary
    assert (pagerduty.actions, names(pagerduty)) == (["trigger", "trigger"], [STALLED, SOURCE_DOWN])
    redis_server.start()
    pagerduty.wait_for(lambda: len(pagerduty.open) == 1)
    jobs.client.delete(jobs.key())
    pagerduty.wait_for(lambda: not pagerduty.open)
    assert pagerduty.actions == ["trigger", "trigger", "resolve", "resolve"]


def test_two_replicas_give_one_incident(stall_config, start_daemon, jobs, pagerduty, cleanup):
    behind = cleanup.enter_context(PagerDuty())
    managers = [cleanup.enter_context(AlertmanagerServer(pagerduty=each)) for each in (behind, None)]
    alertmanager = {
        "type": "alertmanager",
        "urls": [each.url for each in managers],
        "severities": ["critical"],
    }
    file = stall_config(receivers=[pagerduty.receiver, alertmanager])
    jobs.ready()
    for daemon in [start_daemon("--config", file) for _ in range(2)]:
        daemon.wait_for_metrics(lambda metrics: metrics.total("notices_sent_total") >= 3)
    behind.wait_for(lambda: behind.open)
    assert (pagerduty.actions, len(pagerduty.incidents)) == (["trigger", "trigger"], 1)
    assert [len(each.alerts()) for each in managers] == [1, 1]
    jobs.client.delete(jobs.key())
    behind.wait_for(lambda: not behind.open and not pagerduty.open)
    assert len(behind.incidents) == 1


def test_a_second_daemon_on_a_state_folder_is_refused_until_the_first_is_killed(
    stall_config, serve, jobs, pagerduty, tmp_path
):
    jobs.ready()
    first = serve(stall_config(pagerduty))
    first.wait_for_value("notices_sent_total", 1)
    other = stall_config(pagerduty, overrides=[{"alert": STALLED, "enabled": False}])

    second = run_cli("serve", "--config", other, "--state-dir", first.state_dir, "--listen", "127.0.0.1:0")

    assert second.returncode == 2
    assert f"Another daemon is using the state folder {tmp_path / 'state'}" in second.stderr
    assert run_cli("status", "--config", other, env={"LQE_STATE_DIR": first.state_dir}).returncode == 0
    assert pagerduty.actions == ["trigger"]
    first.kill()
    serve(other)
    pagerduty.wait_for(lambda: pagerduty.actions == ["trigger", "resolve"])


def test_a_damaged_state_file_is_moved_and_with_no_receiver_alerts_go_to_the_log(
    stall_config, serve, jobs, tmp_path, cleanup
):
    (tmp_path / "state").mkdir()
    (tmp_path / "state/alerts.json").write_text('{"version": 1, "alerts": [{"prob')
    switch = cleanup.enter_context(HttpStandIn())
    jobs.ready(queue="two\nlines")
    daemon = serve(stall_config(heartbeat={"url": switch.url, "interval": 1}))
    daemon.wait_for(
        lambda: f"Alert firing: critical {STALLED}: Work is waiting on shop/redis/two\\nlines" in daemon.log
    )
    assert "alerts.json is damaged" in daemon.log
    assert (tmp_path / "state/alerts.set-aside").exists()
    jobs.client.delete(jobs.key("two\nlines"))
    daemon.wait_for(lambda: f"Alert resolved: {STALLED}" in daemon.log)
    switch.wait_for(lambda: len(switch.requests) >= 2)


def test_a_silenced_alert_is_listed_but_neither_sent_nor_an_exit_code(stall_config, serve, jobs, pagerduty):
    silence = {"match": {"queue": "default"}, "until": "2999-01-01T00:00:00Z", "reason": "migration"}
    jobs.ready()
    daemon = serve(stall_config(pagerduty, silences=[silence]))
    listed = daemon.wait_for(lambda: problem(daemon, STALLED))
    assert (listed["state"], listed["runbook_url"]) == ("silenced", f"{daemon.url}/runbooks/{STALLED}.md")
    status = run_cli("status", "--url", daemon.url)
    assert status.returncode == 0
    assert "(silenced until 2999-01-01 00:00 UTC: migration)" in status.stdout
    pass_a_poll(daemon)
    assert pagerduty.requests == []


def test_a_single_run_obeys_overrides_ignores_hold_times_and_needs_no_pager_key(config, sqlite_database):
    jobs = DatabaseQueues(sqlite_database)
    jobs.ready(queue="slow", waited=100)
    jobs.ready(queue="usual", waited=100)
    overrides = [
        {"alert": "LaravelQueueWaitHigh", "match": {"queue": "slow"}, "threshold": 60},
        {"alert": STALLED, "enabled": False},
    ]
    receiver = {"type": "pagerduty", "routing_key": "${UNSET_KEY}"}
    file = config(database=sqlite_database, overrides=overrides, receivers=[receiver])
    (listed,) = json.loads(run_cli("status", "--config", file, "--format", "json").stdout)["problems"]
    assert (listed["name"], listed["labels"]["queue"], listed["state"]) == (
        "LaravelQueueWaitHigh",
        "slow",
        "pending",
    )


def test_status_watch_sends_nothing(stall_config, jobs, pagerduty, tmp_path, cleanup):
    jobs.ready()
    file = stall_config(pagerduty, heartbeat={"url": pagerduty.url})
    command = [EXECUTABLE, "status", "--config", file, "--watch", "--format", "json"]
    grant(*command)
    watch = Process(command, tmp_path / "watch.log", env=cli_env())
    cleanup.callback(watch.kill)
    watch.wait_for(lambda: sum(f'"{STALLED}"' in line for line in watch.log.splitlines()) >= 2)
    assert pagerduty.arrived == 0


def test_test_alert_reports_each_receiver(tmp_path, pagerduty, webhook, closed_port, cleanup):
    mailbox = cleanup.enter_context(Mailbox())
    dead = {"type": "webhook", "name": "dead", "url": f"http://127.0.0.1:{closed_port}/secret"}
    file = tmp_path / "alerts.yaml"
    file.write_text(
        json.dumps({"alerts": {"receivers": [dead, pagerduty.receiver, webhook.receiver, mailbox.receiver]}})
    )
    result = run_cli("test-alert", "--config", file)
    assert (result.returncode, result.stderr) == (1, "")
    assert result.stdout.splitlines() == [
        "dead: FAILED, not sent: it cannot be reached: Connection refused",
        *(f"{name}: {step}" for step in ("sent", "resolved") for name in ("pagerduty", "webhook", "apprise")),
    ]
    assert (len(pagerduty.incidents), pagerduty.open, len(mailbox.messages)) == (1, {}, 2)
    assert run_cli("test-alert", "--config", file, "--receiver", "webhook").returncode == 0
    assert (len(pagerduty.requests), len(webhook.bodies)) == (2, 4)
