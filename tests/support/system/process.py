"""A background process that a test can stop, kill or freeze."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from tests.support.system.clock_offset import remove_faketime_files
from tests.support.system.waiting import DEADLINE_SECONDS, wait_for


class Process:
    """Starts at once, with standard output and error appended to `log_path`."""

    def __init__(self, command, log_path, **options):
        self._log_path = log_path
        with log_path.open("ab") as log:
            self._popen = subprocess.Popen(
                [str(part) for part in command], stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options
            )
        self.pid = self._popen.pid
        self.frozen = False
        self._has_faketime = "LD_PRELOAD" in options.get("env", {})

    @property
    def log(self):
        return self._log_path.read_text(errors="replace")

    @property
    def running(self):
        return self._popen.poll() is None

    def wait_for(self, condition, what=None, **options):
        """`wait_for`, which gives up as soon as the process has exited, and shows its log."""

        def condition_while_running():
            running = self.running
            if result := condition():
                return result
            assert running, f"{self._popen.args} exited with {self._popen.returncode}\n{self._explain()}"
            return result

        condition_while_running.__wrapped__ = condition  # So that a failure quotes the caller's source.
        return wait_for(condition_while_running, what, explain=self._explain, **options)

    def wait(self, timeout=DEADLINE_SECONDS):
        """The exit status, once the process has ended."""
        return self._popen.wait(timeout)

    def send_signal(self, number):
        self._popen.send_signal(number)

    def terminate(self, timeout=DEADLINE_SECONDS):
        """Send SIGTERM and return the exit status."""
        self.send_signal(signal.SIGTERM)
        return self.wait(timeout)

    def freeze(self):
        self.frozen = True
        family = self._signal_family(signal.SIGSTOP)
        # A thread on another core runs on until the signal reaches it.
        wait_for(lambda: all(map(_is_stopped, family)), interval=0.001)

    def thaw(self):
        self.frozen = False
        self._signal_family(signal.SIGCONT)

    def kill(self):
        self.freeze()  # A frozen parent cannot start a child that would be missed.
        family = self._signal_family(signal.SIGKILL)
        self.wait()
        wait_for(lambda: not any(map(_is_alive, family)))
        if self._has_faketime:
            remove_faketime_files(self.pid)

    def _explain(self):
        return f"Log:\n{self.log[-4000:]}"

    def _signal_family(self, number):
        if not self.running:
            return []
        # A process group would not do: PostgreSQL's children each start their own.
        family = [self.pid, *_descendants(self.pid)]
        for pid in family:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        return family


def _state_and_parent(pid):
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except (OSError, ValueError):
        return None, None
    return state, int(parent)


def _is_alive(pid):
    return _state_and_parent(pid)[0] not in {None, "Z", "X"}


def _is_stopped(pid):
    threads = Path(f"/proc/{pid}/task").glob("*")
    with contextlib.suppress(OSError):
        return all(_state_and_parent(f"{pid}/task/{each.name}")[0] != "R" for each in threads)
    return True


def _descendants(pid):
    parents = {int(path.name): _state_and_parent(path.name)[1] for path in Path("/proc").glob("[0-9]*")}
    family = [pid]
    for member in family:
        family.extend(child for child, parent in parents.items() if parent == member)
    return family[1:]
