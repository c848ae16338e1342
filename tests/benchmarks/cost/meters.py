"""What a process has used, as Linux counts it."""

import contextlib
import math
import os
import time
from pathlib import Path


def cpu_seconds(pid):
    """With its children, alive or ended: PostgreSQL has one for each connection and parallel scan."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    total = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            total += cpu_seconds(child)
    return total


def proc_field(path, name):
    """The text after `name:` in a file such as /proc/meminfo."""
    lines = Path("/proc", path).read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(name)), "unknown")


def megabytes(pid, field="VmRSS"):
    """`VmHWM` is the peak."""
    return int(proc_field(f"{pid}/status", field).split()[0]) * 1024 / 1e6


def threads(pid):
    return int(proc_field(f"{pid}/status", "Threads"))


class Rate:
    """How fast a counter has risen since now, for each second."""

    def __init__(self, read):
        self._read = read
        self._first, self._since = read(), time.monotonic()

    def __call__(self):
        return (self._read() - self._first) / (time.monotonic() - self._since)


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def percentile(values, share):
    return sorted(values)[math.ceil(share * len(values)) - 1]
