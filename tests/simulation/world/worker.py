"""`php artisan queue:work`, as Laravel's Worker class does it."""

from dataclasses import dataclass

from tests.simulation.world.loop import Process
from tests.simulation.world.server import RefusedError

# What the framework takes for one job, beside the job's own work.
_OVERHEAD_SECONDS = 0.004
_TOO_MANY_ATTEMPTS = "Illuminate\\Queue\\MaxAttemptsExceededException: It has been attempted too many times."


@dataclass(frozen=True, kw_only=True)
class Options:
    """The flags of `queue:work`, and `block_for` of its connection."""

    queue: str = "default"
    sleep: float = 3
    timeout: int = 60
    tries: int = 1
    block_for: int | None = None
    boot_seconds: float = 0.15

    @property
    def queues(self):
        return self.queue.split(",")


class Worker(Process):
    def __init__(self, app, options):
        super().__init__()
        self.options = options
        self.lease = None
        self.queue = None  # The one that it is blocked on, or has a job from.
        self._app, self._loop, self._store = app, app.loop, app.store
        self._retry_after = app.retry_after  # Read once, as PHP reads its config.
        self.stopping = False
        self._loop.spawn(self._work, self, after=options.boot_seconds)

    def stop(self):
        """SIGTERM: it finishes its job first."""
        self.stopping = True

    def kill(self):
        self.alive = False

    def _work(self):
        while not self.stopping:
            try:
                if lease := self._next_lease():
                    self._process(lease)
                    self.lease = None
                else:
                    self._loop.sleep(self.options.sleep)
            except RefusedError:
                self.stopping |= self._store.workers_exit_on_errors
                self.lease = None
                self._loop.sleep(1)
        self.kill()

    def _next_lease(self):
        for queue in self.options.queues:
            self.queue = queue
            if not self._store.is_paused(queue) and (
                lease := self._store.pop(queue, self._app.time, self._retry_after, self.options.block_for)
            ):
                return lease
        self.queue = None
        return None

    def _process(self, lease):
        job, self.lease = lease.job.job, lease
        lease.timeout = self.options.timeout if job.timeout is None else job.timeout
        self._app.note_taken(lease)
        tries = self.options.tries if job.tries is None else job.tries
        last_try = 0 < tries <= lease.attempt
        self._loop.sleep(_OVERHEAD_SECONDS)
        if 0 < tries < lease.attempt:
            self._fail(lease, _TOO_MANY_ATTEMPTS)
            return
        self._app.note_started(lease)
        seconds = self._seconds_of(lease)
        if 0 < lease.timeout < seconds:
            self._loop.sleep(lease.timeout)
            if last_try:
                self._fail(lease, _TOO_MANY_ATTEMPTS)
            self._loop.exit()
        self._loop.sleep(seconds)
        if lease.attempt <= job.kills:
            self._loop.exit()
        elif lease.attempt <= job.throws and last_try:
            self._fail(lease, "RuntimeException: It failed on purpose")
        elif lease.attempt <= max(job.throws, job.releases):
            delay = (job.backoff or 0) if lease.attempt <= job.throws else job.release_delay
            self._store.release(lease, self._app.time, delay)
        else:
            self._store.delete(lease, self._app.time)

    def _seconds_of(self, lease):
        job = lease.job.job
        if lease.attempt == 1 and job.past_deadline is not None:
            return lease.deadline + job.past_deadline - self._app.time()
        seconds = job.sleep if isinstance(job.sleep, tuple) else (job.sleep,)
        return seconds[min(lease.attempt, len(seconds)) - 1]

    def _fail(self, lease, exception):
        self._store.delete(lease, self._app.time)
        self._store.record_failure(lease, exception)
