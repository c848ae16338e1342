"""What a real Horizon stored gives the right state, with nothing but the Redis URL."""

import json

import pytest

from tests.support.laravel.captures import capture_names, load_redis_capture
from tests.support.laravel.horizon import LONG_LIFE
from tests.support.product.cli import run_cli

# Horizon's state, its supervisor's, the paused queues that hold jobs, and what is proven.
STATES = {
    "running": ("running", "running", set(), []),
    "paused": ("paused", "paused", {"default"}, []),
    "supervisor-paused": ("paused", "paused", {"default"}, []),
    # Nothing in Redis tells this from a live Horizon until its records expire.
    "killed-fresh": ("running", "running", set(), []),
    "killed-expired": ("dead", "dead", set(), []),
    "double-run": ("running", "running", set(), ["double_run"]),
    "failed-but-finished": ("running", "running", set(), ["failed_but_finished"]),
}


def load(name, server):
    expected = load_redis_capture(name, server)
    for key in server.client.keys("*_horizon:master:*") + server.client.keys("*_horizon:supervisor:*"):
        server.client.expire(key, LONG_LIFE)
    return expected


@pytest.mark.parametrize("name", capture_names("horizon/*"))
def test_a_single_run_gives_the_state(name, redis_server):
    load(name, redis_server)
    state, supervisor, paused, proven = STATES[name.removeprefix("horizon/")]

    document = json.loads(run_cli("status", "--redis-url", redis_server.url, "--format", "json").stdout)

    (view,) = document["horizon"]
    assert (view["application"], view["prefix"], view["state"]) == ("laravel", "laravel_horizon:", state)
    assert [(each["name"], each["state"]) for each in view["supervisors"]] == [("supervisor-1", supervisor)]
    in_use = (queue for queue in document["queues"] if queue["ready"] + queue["delayed"] + queue["reserved"])
    assert {queue["queue"] for queue in in_use if queue["pause_cause"] == "horizon"} == paused
    assert [proof["kind"] for proof in view["proofs"]] == proven
    assert ("LaravelQueueHorizonDown" in {each["name"] for each in document["problems"]}) == (state == "dead")


def test_status_names_the_unserved_queue_and_the_job_not_to_retry(start_redis):
    running, finished = start_redis(), start_redis()
    load("horizon/running", running)
    load("horizon/failed-but-finished", finished)

    assert (
        "Jobs are waiting, but no supervisor serves: unserved"
        in run_cli("status", "--redis-url", running.url).stdout
    )
    text = run_cli("status", "--redis-url", finished.url).stdout
    assert "Do not retry:\n    658c1a49-cdfb-4a6c-9552-b7dd8187783c App\\Jobs\\LabJob on default" in text


def test_the_daemon_follows_a_kill_and_pages_once(redis_server, start_daemon, tmp_path):
    load("horizon/paused", redis_server)
    client, config = redis_server.client, tmp_path / "config.yaml"
    overrides = [{"alert": f"LaravelQueue{name}", "threshold": 1} for name in ("Stalled", "HorizonDown")]
    connections = {"redis": {"driver": "redis", "url": redis_server.url, "retry_after": 90}}
    applications = {"laravel": {"connections": connections}}
    config.write_text(
        json.dumps({"interval": 1, "applications": applications, "alerts": {"overrides": overrides}})
    )
    client.delete("laravel-database-queues:default:reserved")
    daemon = start_daemon("--config", config)
    daemon.wait_for_value("paused", 1, queue="default")
    assert daemon.value("horizon_workers", application="laravel", connection="redis", queue="emails") == 1
    assert "worker-1" not in daemon.metrics().text
    daemon.terminate()
    state_file = daemon.state_dir / "state.json"
    state = json.loads(state_file.read_text())
    for kept in state["horizon"].values():
        kept["working_at"] -= 600
    state_file.write_text(json.dumps(state))
    client.delete(*client.keys("*_horizon:master:*"), *client.keys("*_horizon:supervisor:*"))

    daemon = start_daemon("--config", config, "--state-dir", daemon.state_dir)
    daemon.wait_for_metrics(lambda metrics: metrics.total("stalled_seconds", queue="default") > 2)

    def pages():
        critical = (each for each in daemon.status()["problems"] if each["severity"] == "critical")
        return {(each["name"], each["labels"].get("queue")) for each in critical}

    # No supervisor ever listed `unserved`, so starting Horizon would not fix it.
    daemon.wait_for(
        lambda: pages() == {("LaravelQueueHorizonDown", None), ("LaravelQueueStalled", "unserved")}
    )
    assert daemon.value("horizon_up") == 0
