"""What keeps workers running: a process manager, or Horizon."""

import json
import math

from tests.simulation.world.worker import Worker

_HORIZON_PREFIX = "laravel_horizon:"
_MASTER_SECONDS, _SUPERVISOR_SECONDS = 15, 30


class Supervisor:
    """Starts a worker again within two seconds, as Supervisor and systemd do."""

    def __init__(self, app, options, processes):
        self.options, self.processes = options, processes
        self.running = True
        self.workers = []
        self._app = app
        app.loop.spawn(self._supervise)

    def start(self):
        self.running = True

    def stop(self):
        self.running = False
        for worker in self.workers:
            worker.stop()

    def kill(self):
        self.running = False
        for worker in self.workers:
            worker.kill()

    def _supervise(self):
        while True:
            self.workers = [worker for worker in self.workers if worker.alive]
            if self.running:
                self._tend()
            self._app.loop.sleep(2)

    def _tend(self):
        while len(self.workers) < self.processes:
            self.workers.append(self._app.add_worker(Worker(self._app, self.options)))


class Horizon(Supervisor):
    """One master with one supervisor. Each start has a new name, and writes a heartbeat as Horizon 5 does."""

    def __init__(self, app, options, processes):
        super().__init__(app, options, processes)
        self._server = app.store.server
        self._keys = self._server.databases[0]
        self._starts = 1
        app.horizon = self

    def start(self):
        self._starts += not self.running
        super().start()

    def stop(self):
        """`horizon:terminate` removes the records."""
        super().stop()
        for kind, name in self._names().items() if self._server.available else ():
            self._keys.pop(f"{_HORIZON_PREFIX}{kind}:{name}".encode(), None)
            self._prune(kind, math.inf)

    def _names(self):
        master = f"web-1-{self._starts:04}"
        return {"master": master, "supervisor": f"{master}:supervisor-1"}

    def _tend(self):
        super()._tend()
        if not self._server.available:
            return
        options = {"balance": "false", "timeout": self.options.timeout, "maxTries": self.options.tries}
        self._beat("master", _MASTER_SECONDS, environment="production")
        self._beat(
            "supervisor",
            _SUPERVISOR_SECONDS,
            processes=json.dumps({f"redis:{self.options.queue}": self.processes}),
            options=json.dumps(options | {"minProcesses": 1, "maxProcesses": self.processes}),
        )

    def _beat(self, kind, life, **fields):
        name, now = self._names()[kind], int(self._app.time())
        key = f"{_HORIZON_PREFIX}{kind}:{name}".encode()
        self._keys[key] = [{field: text.encode() for field, text in {"status": "running", **fields}.items()}]
        self._server.expiries[key] = self._server.time + life
        self._prune(kind, now - 14)
        self._keys.setdefault(f"{_HORIZON_PREFIX}{kind}s".encode(), {})[name.encode()] = now

    def _prune(self, kind, through):
        key = f"{_HORIZON_PREFIX}{kind}s".encode()
        if kept := {name: at for name, at in self._keys.pop(key, {}).items() if at > through}:
            self._keys[key] = kept
