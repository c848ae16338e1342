"""The log's formats. Each case has a process of its own, since the set-up is global."""

import json
import subprocess
import sys

import pytest

from tests.support.product.cli import run_cli

NAME = "mail\n2027-01-01T00:00:00Z INFO forged\r\x1b[2J\x9b\u2028\u202e café"
FAULTS = """
import threading
def fail():
    try:
        int("hunter2")
    except ValueError:
        raise KeyError("hunter2")
thread = threading.Thread(target=fail)
thread.start()
thread.join()
logging.getLogger("library").warning("Retrying %s", "https://ops:hunter2@host")
fail()
"""


def log_of(code, form="text", level="info"):
    start = f"""
import logging
from laravel_queue_exporter.cli.logs import start_logging
start_logging({form!r}, {level!r})
log = logging.getLogger("laravel_queue_exporter.test")
"""
    return subprocess.run(
        [sys.executable, "-c", start + code], capture_output=True, check=False
    ).stderr.decode()


def test_a_name_cannot_start_a_line_or_move_the_cursor():
    log = log_of(f"log.warning('Queue %s', {NAME!r})")

    assert log.removesuffix("\n").isprintable()
    assert log.rstrip().endswith(
        r"WARNING Queue mail\n2027-01-01T00:00:00Z INFO forged\r\x1b[2J\x9b\u2028\u202e café"
    )


def test_json_keeps_a_name_whole_and_obeys_the_level():
    log = log_of(f"log.info('no'); log.warning('Queue %s', {NAME!r})", "json", "warning")

    (entry,) = map(json.loads, log.splitlines())
    assert (entry["level"], entry["message"]) == ("warning", f"Queue {NAME}")


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_traceback_has_types_and_places_but_no_messages(form):
    log = log_of(FAULTS, form)

    assert [log.count(part) for part in ("KeyError", "ValueError", " in fail", "Retrying")] == [2, 2, 4, 1]
    assert "hunter2" not in log


def test_an_error_at_the_start_is_json_too():
    result = run_cli("serve", "--redis-url", "nonsense", env={"LQE_LOG_FORMAT": "json"})

    assert result.returncode == 2
    assert json.loads(result.stderr)["message"].startswith("--redis-url: must start with")
