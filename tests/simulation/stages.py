"""Real workers and the model behind one interface, so that a scenario can be played on both."""

import math
import re
import time
from types import SimpleNamespace

from tests.support.alerts.config import write_config
from tests.support.system.waiting import wait_for

_MAX_SECONDS = 60
# It comes and goes within a second, so whether a poll sees it is chance.
_NEAR_EXPIRY_OFF = {"alert": "LaravelQueueLeaseNearExpiry", "enabled": False}


class _Stage:
    """`app` dispatches jobs and starts workers."""

    def __init__(self, app, folder, store):
        self.app = app
        self._config, self._store = folder / "config.yaml", store
        self._state_dir = folder / "state"

    def configure(self, *, retry_after, stall_seconds=300):
        stall = {"alert": "LaravelQueueStalled", "threshold": stall_seconds}
        write_config(
            self._config, **self._store, retry_after=retry_after, overrides=[stall, _NEAR_EXPIRY_OFF]
        )

    def wait_until_after(self, seconds):
        """For the scenarios whose subject is how long something lasts."""
        until = self.now() + seconds
        self.wait_for(lambda: self.now() >= until)

    def wait_for_a_count(self):
        since = self.now()
        self.wait_for(lambda: self.queue().get("counted_at", 0) > since)

    def incidents(self):
        """Each critical or warning alert that fired or resolved, in order."""
        lines = re.findall(r"Alert (firing: (?:critical|warning) |resolved: )LaravelQueue(\w+)", self.log())
        return [f"{name} {change.rstrip(': ').removeprefix('firing: ')}" for change, name in lines]


class RealStage(_Stage):
    now = staticmethod(time.time)

    def __init__(self, app, folder, start_daemon):
        super().__init__(app, folder, {"redis": app.redis} if app.redis else {"database": app.database})
        self._server = app.redis or app.database.server
        self._start_daemon, self._daemons = start_daemon, []

    def wait_for(self, condition):
        wait_for(condition, timeout=_MAX_SECONDS, interval=0.1, explain=self.log)

    def start_exporter(self):
        self._daemons.append(self._start_daemon("--config", self._config, "--state-dir", self._state_dir))
        self._daemons[-1].wait_until_up()

    def stop_exporter(self):
        self._daemons[-1].terminate()

    def suspend_exporter(self):
        self._daemons[-1].freeze()

    def resume_exporter(self):
        self._daemons[-1].thaw()

    def stop_store(self):
        self._server.stop()

    def start_store(self):
        self._server.start()

    def starts(self):
        return len(self.app.events("start"))

    def queue(self):
        return next(iter(self._daemons[-1].status()["queues"]), {})

    def log(self):
        return "".join(daemon.log for daemon in self._daemons)


class ModelStage(_Stage):
    def __init__(self, sim, folder):
        url = SimpleNamespace(url=sim.store.flags[0][1])
        super().__init__(sim.app, folder, {sim.store.name: url})
        self._sim, self._exporter = sim, sim.exporter
        self._exporter.flags = {"config": self._config}
        self.stop_exporter = sim.exporter.stop
        self.stop_store, self.start_store = sim.server.stop, sim.app.start_store

    def now(self):
        return self._sim.loop.now

    def wait_for(self, condition):
        give_up_at = self.now() + _MAX_SECONDS
        while not condition():
            assert self.now() < give_up_at, self.log()
            self._sim.run(0.1)

    def start_exporter(self):
        self._exporter.start()
        self.wait_for_a_count()

    def suspend_exporter(self):
        self._exporter.suspend(math.inf)

    def resume_exporter(self):
        self._exporter.suspend(0)

    def starts(self):
        return self.app.starts

    def queue(self):
        views = self._exporter.snapshot.queues if self._exporter.snapshot else ()
        return next(({name: getattr(view, name) for name in view.__slots__} for view in views), {})

    def log(self):
        return "\n".join(record.getMessage() for _, record in self._exporter.log)
