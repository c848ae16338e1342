"""Waiting for a condition, so that no test depends on how fast the machine is."""

import inspect
import time

# Only a failing test waits this long, so it can be generous enough for a loaded machine.
DEADLINE_SECONDS = 30


def wait_for(condition, what=None, *, timeout=DEADLINE_SECONDS, interval=0.05, explain=None):
    """The first true result of `condition()`. On failure, the message ends with `explain()`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            message = f"Waited {timeout} s for: {what or _source_of(condition)}\nLast result: {result!r}"
            raise AssertionError(f"{message}\n{explain()}" if explain else message)
        time.sleep(interval)
    return result


def _source_of(condition):
    try:
        return inspect.getsource(condition).strip()
    except (OSError, TypeError):
        return repr(condition)
