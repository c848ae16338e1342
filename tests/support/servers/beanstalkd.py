"""A private beanstalkd, and real Laravel workers on it."""

import contextlib
import os
import socket
from pathlib import Path

import greenstalk

from tests.support.servers.server import Server
from tests.support.system.process import Process
from tests.support.system.programs import find_program, run_program

_ARTISAN = Path(__file__).with_name("beanstalkd_artisan.php")


class BeanstalkdServer(Server):
    """With `binlog`, its jobs and their ids survive a restart."""

    def __init__(self, *, binlog=False):
        super().__init__()
        self.url = f"beanstalkd://{self.address}"
        self._binlog = binlog
        self._clients = contextlib.ExitStack()

    def client(self, tube="default"):
        """A connection that uses and watches `tube`, until it or the server is closed."""
        return self._clients.enter_context(greenstalk.Client((self.host, self.port), use=tube, watch=tube))

    def dispatch(self, *, retry_after, sleep):
        """Has Laravel dispatch a job that works for `sleep` seconds. Returns its uuid."""
        command = (_ARTISAN, "lab:dispatch", retry_after, sleep)
        return run_program("php", *command, env=self._laravel_env()).strip()

    def start_worker(self, *flags):
        command = [find_program("php"), _ARTISAN, "queue:work", "--sleep=0.1", *flags]
        worker = Process(command, self.folder / "workers.log", env=self._laravel_env())
        self._clients.callback(worker.kill)
        return worker

    def close(self):
        self._clients.close()
        super().close()

    def _laravel_env(self):
        return {"PATH": os.defpath, "LAB_STORAGE": str(self.folder), "BEANSTALKD_PORT": str(self.port)}

    def _prepare(self):
        pass

    def _command(self):
        binlog = ["-b", self.folder] if self._binlog else []
        return [find_program("beanstalkd"), "-l", self.host, "-p", self.port, *binlog]

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex((self.host, self.port)) == 0
