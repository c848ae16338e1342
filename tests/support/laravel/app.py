"""The real Laravel app in tests/laravel-app, and its workers."""

import json
import os
from dataclasses import asdict, dataclass

from tests.support.laravel.stored_queues import REDIS_PREFIX
from tests.support.laravel.truth import leases_of, read_events
from tests.support.servers.database import PASSWORD, USERNAME
from tests.support.system.clock_offset import clock_offset_env
from tests.support.system.process import Process
from tests.support.system.programs import CHECKOUT, find_program, run_program
from tests.support.system.waiting import wait_for

ARTISAN = CHECKOUT / "tests/laravel-app/artisan"
LAB_JOB_CLASS = "App\\Jobs\\LabJob"


@dataclass(frozen=True, kw_only=True)
class Job:
    """What one LabJob does."""

    queue: str | None = None
    delay: int | None = None
    timeout: int | None = None
    tries: int | None = None
    backoff: int | None = None
    fail_on_timeout: bool = False
    # Seconds of work for attempt 1, 2, ...; the last value repeats.
    sleep: float | tuple[float, ...] = 0
    # In place of `sleep`, attempt 1 works until this long after its stored deadline. Negative is before.
    past_deadline: float | None = None
    # How many of the first attempts end in an exception, in release(), or in SIGKILL of their worker.
    throws: int = 0
    releases: int = 0
    kills: int = 0
    release_delay: int = 0


class LaravelApp:
    """Queues on `redis` if given, else on `database`. Failed jobs go to `database`, if there is one.

    Its workers are killed at the end of a `with` block.
    """

    def __init__(self, folder, *, redis=None, database=None, retry_after=90, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.redis, self.database, self.retry_after = folder, redis, database, retry_after
        self.workers = []
        self._truth_path = folder / "truth.jsonl"
        self._env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "LAB_STORAGE": folder,
            "LAB_LOG": self._truth_path,
            "QUEUE_CONNECTION": "redis" if redis else "database",
            "QUEUE_RETRY_AFTER": retry_after,
            **(_redis_env(redis) if redis else {}),
            **(_database_env(database) if database else {"QUEUE_FAILED_DRIVER": "null"}),
            **(env or {}),
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_workers()

    @property
    def source_flags(self):
        """The exporter's flags for this app's stores. They say nothing of its timers."""
        return [
            *(["--redis-url", self.redis.url] if self.redis else []),
            *(["--database-url", self.database.url] if self.database else []),
        ]

    def artisan(self, *args, stdin="", clock_offset=0, env=None):
        """The output of an artisan command that must succeed."""
        return run_program("php", ARTISAN, *args, input=stdin, env=self._env_for(clock_offset, env))

    def create_tables(self):
        """Replace the tables by running the installed framework's own migrations."""
        self.artisan("lab:tables")

    def dispatch(self, count=1, *, clock_offset=0, **job):
        """Dispatch `count` of `Job(**job)`. Returns their uuids."""
        return self.dispatch_all([Job(**job)] * count, clock_offset=clock_offset)

    def dispatch_all(self, jobs, *, clock_offset=0):
        stdin = json.dumps([asdict(job) for job in jobs])
        return self.artisan("lab:dispatch", stdin=stdin, clock_offset=clock_offset).split()

    def start_worker(self, *args, clock_offset=0, env=None, **options):
        """Start `queue:work`, with options such as `timeout=30, tries=3, queue="high,default"`.

        A worker that times out kills itself, and nothing restarts it.
        """
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in ({"sleep": 0.2} | options).items()]
        worker = Process(
            [find_program("php"), ARTISAN, "queue:work", *flags, *args],
            self.folder / f"worker-{len(self.workers)}.log",
            env=self._env_for(clock_offset, env),
        )
        self.workers.append(worker)
        return worker

    def start_workers(self, count, *args, **options):
        return [self.start_worker(*args, **options) for _ in range(count)]

    def kill_workers(self):
        for worker in self.workers:
            worker.kill()

    def events(self, event=None, **fields):
        """The truth log, or those of its events that match: `events("end", outcome="ok")`."""
        wanted = fields | ({"event": event} if event else {})
        return [line for line in read_events(self._truth_path) if wanted.items() <= vars(line).items()]

    def wait_for_events(self, event, count=1, *, timeout=60, **fields):
        wait_for(
            lambda: len(self.events(event, **fields)) >= count,
            f"{count} {event} event(s) {fields or ''}",
            timeout=timeout,
            explain=self._explain,
        )
        return self.events(event, **fields)

    def leases(self):
        return leases_of(self.events())

    def _env_for(self, clock_offset, extra):
        env = self._env | {"LAB_CLOCK_OFFSET": clock_offset} | clock_offset_env(clock_offset) | (extra or {})
        return {name: str(value) for name, value in env.items()}

    def _explain(self):
        logs = [self._truth_path, *sorted(self.folder.glob("*.log"))]
        return "\n".join(f"{path.name}:\n{path.read_text()[-1500:]}" for path in logs if path.exists())


def _redis_env(server):
    return {
        "REDIS_PORT": server.port,
        "REDIS_PASSWORD": server.password or "null",
        "REDIS_PREFIX": REDIS_PREFIX,
    }


def _database_env(database):
    env = {"DB_CONNECTION": database.dialect, "DB_DATABASE": database.name}
    if database.server:
        env |= {"DB_PORT": database.server.port, "DB_USERNAME": USERNAME, "DB_PASSWORD": PASSWORD}
    return env
