"""The unit, read by systemd-analyze. It is never started: strace shows what its sandbox would refuse."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from tests.deployment.files import SYSTEMD
from tests.support.product.cli import EXECUTABLE, cli_env, grant
from tests.support.system.process import Process
from tests.support.system.programs import find_program, run_program

UNIT = SYSTEMD / "laravel-queue-exporter.service"


def setting(name):
    return re.findall(rf"(?m)^{name}=(.*)", UNIT.read_text())


def system_calls(names):
    calls = set()
    for name in names:
        if name.startswith("@"):
            listing = run_program("systemd-analyze", "syscall-filter", name)
            calls |= system_calls(re.findall(r"(?m)^ +([@\w-]+)$", listing))
        else:
            calls.add(name)
    return calls


@pytest.mark.parametrize("drop_ins", [(), ("credentials.conf",), ("credentials.conf", "forge.conf")])
def test_the_unit_is_valid_and_its_exposure_is_low(tmp_path, drop_ins):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace(setting("ExecStart")[0].split()[0], str(EXECUTABLE)))
    folder = tmp_path / f"{UNIT.name}.d"
    folder.mkdir()
    for name in drop_ins:
        shutil.copy(SYSTEMD / name, folder)
    # With this option a warning about the unit is an error too.
    run_program("systemd-analyze", "verify", "--recursive-errors=no", unit)
    run_program("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)


def test_the_daemon_does_nothing_that_the_sandbox_forbids(cleanup, tmp_path, redis_server, database):
    trace = tmp_path / "trace"
    flags = ("--redis-url", redis_server.url, "--database-url", database.url, "--listen", "127.0.0.1:0")
    grant(*flags)
    command = [find_program("strace"), "--follow-forks", "--output", trace, EXECUTABLE, "serve", *flags]
    state = tmp_path / "state"
    env = cli_env({"STATE_DIRECTORY": state, "PYTHONDONTWRITEBYTECODE": 1})
    tracer = Process(command, tmp_path / "log", env=env)
    cleanup.callback(tracer.kill)
    tracer.wait_for(lambda: "Listening on" in tracer.log and list(state.glob("*.json")), timeout=60)
    daemon = int(Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text())
    os.kill(daemon, signal.SIGHUP)
    tracer.wait_for(lambda: "reloaded" in tracer.log.lower())
    os.kill(daemon, signal.SIGTERM)
    assert tracer.wait() == 0

    calls = trace.read_text()
    allowed, denied = (system_calls(each.lstrip("~").split()) for each in setting("SystemCallFilter"))
    used = set(re.findall(r"(?m)^\d+ +(\w+)\(", calls))
    assert "connect" in used
    # SQLite calls fchown only as root.
    assert used - (allowed - denied) <= ({"fchown"} if os.geteuid() == 0 else set())
    assert set(re.findall(r"socket\((AF_\w+)", calls)) <= set(setting("RestrictAddressFamilies")[0].split())
    assert not re.findall(r"mmap\(.*PROT_WRITE\|PROT_EXEC|mprotect\(.*PROT_EXEC", calls)
