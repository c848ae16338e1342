"""The size of a run, and its pace."""

import contextlib
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tests.support.product.cli import EXECUTABLE
from tests.support.product.daemon import Daemon

# Ends every wait, so that parts on other threads clean up at once.
interrupted = threading.Event()


@dataclass(frozen=True, kw_only=True)
class Run:
    """`seconds` is our steady window. Every other window is a share of it."""

    scale: float = 1
    seconds: float = 300
    executable: Path | str = EXECUTABLE
    # Only the smoke test changes these three.
    retry_after: int = 90
    scrape_seconds: float = 15
    serve_flags: tuple = ()

    @property
    def idle_seconds(self):
        return self.seconds / 10

    @property
    def peer_seconds(self):
        return self.seconds / 5

    @property
    def job_seconds(self):
        """Short of the share of a lease at which the daemon warns."""
        return self.retry_after * 2 // 3

    def scaled(self, count, least=1):
        return max(round(count * self.scale), least)

    def shrunk(self, count, least=1):
        """For what a larger run leaves as it is."""
        return min(self.scaled(count, least), count)

    @contextlib.contextmanager
    def daemon(self, *flags):
        with (
            temporary_folder() as folder,
            Daemon(folder, *flags, *self.serve_flags, executable=self.executable) as daemon,
        ):
            yield daemon

    def watching(self, workload):
        return self.daemon(*workload.source_flags, "--retry-after", self.retry_after)


@contextlib.contextmanager
def temporary_folder():
    with tempfile.TemporaryDirectory(prefix="lqe-bench-") as folder:
        yield Path(folder)


def wait(seconds):
    if interrupted.wait(max(seconds, 0)):
        raise KeyboardInterrupt


def beats(period, seconds):
    """Yields at the start of each period, and ends with the last one: a window of whole periods."""
    start = time.monotonic()
    for beat in range(max(round(seconds / period), 1)):
        yield beat
        wait(start + (beat + 1) * period - time.monotonic())


@contextlib.contextmanager
def repeating(action, period):
    """Calls `action` in the background. Its failure is raised at the end of the block."""
    done = threading.Event()

    def repeat():
        while not done.wait(period):
            action()

    with ThreadPoolExecutor(1) as pool:
        repeats = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
        repeats.result()
