"""What every private server has in common."""

import contextlib
import os
import shutil
import signal
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path

from tests.support.system.ports import ReservedPort
from tests.support.system.process import Process


class Server(ABC):
    """A server on its own loopback port and temporary folder. It runs inside a `with` block."""

    host = "127.0.0.1"
    stop_signal = signal.SIGTERM

    def __init__(self):
        # Not pytest's folder: that is private to one user, and too deep for a Unix socket's path.
        self.folder = Path(tempfile.mkdtemp(prefix="lqe-test-"))
        self._reserved_port = ReservedPort()
        self.port = self._reserved_port.number
        self.address = f"{self.host}:{self.port}"
        self.process = None
        self.guard = None  # See least_privilege.py.
        self.env = {}  # Added to the server's environment.
        self._run_as = {}

    def __enter__(self):
        try:
            self._prepare()
            self.start()
            if self.guard:
                self.guard.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        try:
            if self.guard:
                self.guard.end()
        finally:
            self.close()

    def start(self):
        """Start, or start again on the same port and files, and wait until it answers."""
        self.process = Process(
            self._command(),
            self.folder / "server.log",
            cwd=self.folder,
            env=os.environ | self.env,
            **self._run_as,
        )
        self.process.wait_for(self._answers, f"{type(self).__name__} to answer", timeout=60, interval=0.02)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def kill(self):
        self.process.kill()

    def restart(self):
        self.stop()
        self.start()

    def freeze(self):
        """Keep connections open and answer nothing, like a host that has hung."""
        self.process.freeze()

    def thaw(self):
        self.process.thaw()

    @contextlib.contextmanager
    def frozen(self):
        self.freeze()
        try:
            yield
        finally:
            self.thaw()

    def close(self):
        if self.process:
            self.kill()
        self._reserved_port.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    @abstractmethod
    def _prepare(self):
        """Write the files that the first start needs."""

    @abstractmethod
    def _command(self): ...

    @abstractmethod
    def _answers(self): ...
