"""The real Monitor as a process of the simulation.

Only its edges are replaced: the clock, the scheduler's threads, the sockets and the disk's fsync.
"""

import contextlib
import itertools
import logging
import os
import sqlite3
import threading
import time
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

from laravel_queue_exporter.alerting.delivery.http import DeliveryError
from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.clients.outage import NoAnswerError, no_answer_text
from laravel_queue_exporter.clients.redis import client as redis_client
from laravel_queue_exporter.clients.redis.node import TIMEOUT
from laravel_queue_exporter.clients.sql import client as sql_client
from laravel_queue_exporter.clients.sql.connection import ServerState
from laravel_queue_exporter.clients.sql.sqlite import SqliteConnection
from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.daemon import monitor
from laravel_queue_exporter.daemon.alerts import receiver_worker
from laravel_queue_exporter.daemon.heap import HeapCleaner
from laravel_queue_exporter.daemon.state.saver import StateSaver
from laravel_queue_exporter.metrics.exposition import Renderer
from laravel_queue_exporter.model.errors import MissingTableError, SourceError, UnreachableError
from laravel_queue_exporter.model.readings import LeaseReading
from laravel_queue_exporter.model.receivers import Receiver
from laravel_queue_exporter.settings.flags import Given
from laravel_queue_exporter.settings.resolve import resolve
from tests.simulation.world.loop import START, Process
from tests.simulation.world.server import RefusedError, SilenceError

_BASE_URL = "http://monitor"
_PAGER = Receiver(name="pager", type="pagerduty", url="http://pager", token="key")
_BOOTED_AT = START - 86400
# A timer fires this late at most.
_JITTER_SECONDS = 0.02


class Exporter:
    """`flags` are those of `serve`, by the name of the option."""

    def __init__(self, loop, store, folder, random, **flags):
        self.flags = dict(store.flags) | flags
        self.overrides = ()
        self.process = None
        self.clock_offset = 0
        self.receiver_error = None
        self.dies_at_line = None  # SIGKILL comes right after a log line that starts with this.
        self.snapshot = None
        self.on_snapshot = lambda _snapshot: None
        self.delivered = []  # When each notification was accepted.
        self.log = []
        self.leases_seen = set()  # Less those that a kill took before they were saved.
        self._unsaved_leases = set()
        self._loop, self._store, self._folder, self._random = loop, store, folder, random
        self._monitor = None

    @property
    def running(self):
        return bool(self.process and self.process.alive and self._loop.now >= self.process.suspended_until)

    @property
    def knows_deadlines(self):
        return self._store.name == "redis" or self.flags.get("retry_after") is not None

    def start(self):
        self.process = Process()
        self._monitor = monitor.Monitor(self._settings(), _BASE_URL)
        self._monitor.start()

    def stop(self):
        if self.running:
            self._monitor.stop()
        self.kill()

    def kill(self):
        self.leases_seen -= self._unsaved_leases
        self._unsaved_leases = set()
        self.process.alive = False

    def suspend(self, seconds):
        self.process.suspended_until = self._loop.now + seconds

    def reload(self, **flags):
        self.flags |= flags
        self._loop.call_later(0, lambda: self._monitor.reload(self._settings(), _BASE_URL), self.process)

    @contextlib.contextmanager
    def installed(self):
        """Inside this block, the product's code runs on the model."""
        loop, exporter = self._loop, self
        read, save = Run.read, StateSaver.save
        replacements = [
            (time, "time", lambda: loop.now + self.clock_offset),
            (time, "monotonic", lambda: loop.now - _BOOTED_AT),
            (time, "thread_time", lambda: 0.0),
            (os, "fsync", lambda _file: None),
            (threading, "Timer", self._timer),
            (monitor, "Scheduler", lambda tasks, _limit: _Scheduler(tasks, loop, self._random, self)),
            (monitor, "tune_heap", lambda: None),
            (HeapCleaner, "clean_later", lambda _cleaner: None),
            (Renderer, "render", lambda _renderer, _samples: b""),
            (StateSaver, "save", lambda saver: exporter._save(partial(save, saver))),
            (StateSaver, "save_now", lambda saver, wait: saver.save() if wait else saver.save_soon()),
            (Run, "read", lambda run, request: self._note_leases(read(run, request))),
            (receiver_worker, "send", self._send),
            (redis_client, "Primary", partial(_RedisSocket, self._store.server)),
            (sql_client, "sql_dialect", lambda _name: _SqlSocket),
            (sql_client.SqlClient, "read", lambda client, reader: _read_sql(self._store, client, reader)),
        ]
        with contextlib.ExitStack() as stack:
            for owner, name, replacement in replacements:
                stack.enter_context(patch.object(owner, name, replacement))
            logger = logging.getLogger("laravel_queue_exporter")
            stack.enter_context(patch.multiple(logger, handlers=[_Log(self._note_line)], propagate=False))
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.INFO)
            yield

    def note_task_ran(self):
        if (publication := self._monitor.current()) and publication.snapshot is not self.snapshot:
            self.snapshot = publication.snapshot
            self.on_snapshot(self.snapshot)

    def _settings(self):
        flags = {"state_dir": self._folder, **self.flags}
        given = {name: Given(str(value), f"--{name}") for name, value in flags.items() if value is not None}
        settings = resolve(given, {}, VOCABULARY)
        rules = replace(settings.alert_rules, overrides=(*settings.alert_rules.overrides, *self.overrides))
        return replace(settings, receivers=(_PAGER,), alert_rules=rules)

    def _timer(self, seconds, action, arguments=()):
        start = partial(self._loop.call_later, seconds, partial(action, *arguments), self.process)
        return SimpleNamespace(start=start)

    def _save(self, save):
        self._unsaved_leases = set()
        return save()

    def _note_leases(self, result):
        reading = result if isinstance(result, LeaseReading) else getattr(result, "leases", None)
        for _, listing in reading.listings if reading else ():
            new = {(lease.job.uuid, lease.attempt) for lease in listing.leases} - self.leases_seen
            self._unsaved_leases |= new
            self.leases_seen |= new
        return result

    def _send(self, _receiver, notification, _base_url):
        if self.receiver_error:
            raise DeliveryError(self.receiver_error)
        self.delivered.append((self._loop.now, notification))

    def _note_line(self, record):
        # A dead process's threads are unwound at the end of the simulation.
        if not self._loop.process.alive:
            return
        self.log.append((self._loop.now, record))
        if self.dies_at_line and record.getMessage().startswith(self.dies_at_line):
            self._loop.note("the exporter is killed")
            self.dies_at_line = None
            self.kill()
            self._loop.exit()


class _Log(logging.Handler):
    def __init__(self, note):
        super().__init__()
        self.handle = note


class _Scheduler:
    def __init__(self, tasks, loop, random, exporter):
        self._first_tasks, self._tasks = tasks, []
        self._loop, self._random, self._exporter, self._process = loop, random, exporter, exporter.process
        self._requests = itertools.count()
        self._latest = {}

    def start(self):
        self.replace(self._first_tasks)

    def replace(self, tasks):
        for task in self._tasks:
            if task not in tasks:
                task.detach()
        self._tasks = tasks
        for task in tasks:
            if not task.attached:
                task.attach(partial(self._run_after, task))

    def stop(self):
        self.replace([])

    def _run_after(self, task, seconds):
        request = self._latest[task] = next(self._requests)
        late = _JITTER_SECONDS * self._random.random() ** 4 + 1e-4
        self._loop.call_later(seconds + late, partial(self._hand_over, task, request), self._process)

    def _hand_over(self, task, request):
        if self._latest[task] == request:
            self._loop.start(partial(self._run, task), self._process)

    def _run(self, task):
        task.run()
        self._exporter.note_task_ran()


def _reach(server, timeout):
    try:
        server.reach_from_exporter(timeout)
    except RefusedError:
        raise UnreachableError("connection refused") from None
    except SilenceError:
        raise NoAnswerError(no_answer_text(timeout)) from None


class _RedisSocket:
    def __init__(self, server, address):
        self._server, self._database = server, address.database

    def run(self, commands):
        _reach(self._server, TIMEOUT)
        return self._server.run(self._database, commands)

    def close(self):
        """It holds nothing."""

    reset = close


class _SqlSocket(SqliteConnection):
    def __init__(self, store, timeout):
        super().__init__()
        self._store, self._timeout = store, timeout

    def server_state(self):
        _reach(self._store.server, self._timeout)
        return ServerState(self._store.server.time, is_replica=False)

    def fetch(self, sql, parameters):
        _reach(self._store.server, self._timeout)
        return self._store.tables.execute(sql, parameters).fetchall()


def _read_sql(store, client, reader):
    socket = _SqlSocket(store, client._deadline)  # noqa: SLF001
    try:
        return reader(sql_client.Reads(socket, socket.server_state))
    except sqlite3.Error as error:
        raise (MissingTableError if "no such table" in str(error) else SourceError)(str(error)) from None
