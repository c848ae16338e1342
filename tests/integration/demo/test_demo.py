"""The `demo` command, end to end."""

import re
import signal
import socket

import pytest

from tests.support.product.cli import run_cli

TRANSCODE = "App\\Jobs\\TranscodeVideo"


@pytest.fixture
def temporary(new_folder):
    """The demo's TMPDIR, to see what it leaves behind."""
    return new_folder("tmp")


@pytest.fixture(params=[[], ["--redis"]], ids=["sqlite", "redis"])
def demo(request, start_daemon, temporary):
    return start_daemon(*request.param, command="demo", env={"TMPDIR": temporary})


def is_listening(server):
    host, port = server.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def test_the_daemon_sees_the_whole_story(demo):
    def story_is_told(metrics):
        return (
            metrics.total("lease_breaches_total", queue="transcode", job_class=TRANSCODE, timeout="unsafe")
            and metrics.total("stalled_seconds", queue="reports")
            and metrics.total("failures_total", queue="default", reason="exception")
        )

    metrics = demo.wait_for_metrics(story_is_told)
    twice = demo.wait_for(lambda: re.search(r"(\S+) really is running twice", demo.log))

    assert demo.logged_breaches()[0] == (twice[1], 1)
    assert {sample.value for sample in metrics.find("source_up", application="demo")} == {1}
    assert metrics.total("lease_breaches_total", queue="mail") == 0
    assert metrics.value("timers_disagree") == 0
    assert demo.log.startswith(f"Open the status page: {demo.url}/\n")
    assert f"status --url {demo.url} " in demo.log
    assert "<h1>Lease breached on transcode</h1>" in demo.get("/").data.decode()
    assert "Traceback" not in demo.log

    report = run_cli("status", "--url", demo.url).stdout
    assert f"{twice[1]}  retry_after 10s, timeout 1800s" in report
    assert "Laravel hands it to the next worker, so it may run twice." in report


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=lambda stop: stop.name)
def test_a_signal_ends_it_cleanly_in_the_middle_of_a_job(demo, temporary, stop):
    demo.wait_for_value("jobs", 1, queue="transcode", state="reserved")
    servers = [demo.address, *(redis["server"] for redis in demo.status()["redis_servers"])]
    assert all(map(is_listening, servers))
    assert list(temporary.iterdir())

    demo.send_signal(stop)

    assert demo.wait() == 0
    assert list(temporary.iterdir()) == []
    assert not any(map(is_listening, servers))
    assert "Traceback" not in demo.log


def test_a_port_in_use_is_reported_and_leaves_nothing_behind(temporary):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = run_cli("demo", "--redis", "--listen", address, env={"TMPDIR": temporary})

    assert result.returncode == 2
    assert address in result.stderr
    assert "Traceback" not in result.stderr
    assert list(temporary.iterdir()) == []


def test_redis_mode_says_when_redis_is_not_installed(temporary, new_folder):
    env = {"TMPDIR": temporary, "PATH": new_folder("bin")}

    result = run_cli("demo", "--redis", "--listen", "127.0.0.1:0", env=env)

    assert result.returncode == 2
    assert "--redis needs redis-server, which is not on the PATH." in result.stderr
    assert result.stdout == ""
    assert list(temporary.iterdir()) == []


def test_redis_mode_passes_on_why_redis_did_not_start(temporary, new_folder):
    program = new_folder("bin") / "redis-server"
    program.write_text("#!/bin/sh\necho 'Bad directive'\nexit 1\n")
    program.chmod(0o755)

    result = run_cli(
        "demo", "--redis", "--listen", "127.0.0.1:0", env={"TMPDIR": temporary, "PATH": program.parent}
    )

    assert result.returncode == 2
    assert "redis-server did not start: Bad directive" in result.stderr
    assert list(temporary.iterdir()) == []


def test_a_wrong_listen_address_names_the_option():
    result = run_cli("demo", "--listen", "nowhere")

    assert result.returncode == 2
    assert "--listen: must be host:port" in result.stderr
