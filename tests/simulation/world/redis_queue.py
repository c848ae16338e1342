"""Laravel's RedisQueue and its Lua scripts."""

from collections import defaultdict, deque

from tests.simulation.world.jobs import Lease
from tests.simulation.world.redis_server import RedisServer
from tests.support.laravel.stored_queues import REDIS_PREFIX as PREFIX


class RedisQueue:
    name = "redis"
    flags = (("redis_url", "redis://store:6379"),)
    # A worker logs a failed call to Redis and carries on.
    workers_exit_on_errors = False

    def __init__(self, loop, *, persistent):
        self.server = RedisServer(loop, persistent=persistent)
        self._loop = loop
        self._keys, self._calls = self.server.databases[0], self.server.calls
        self._jobs = {}  # By payload: the job, its attempts so far, and the lease that ran out.
        self._leases = {}  # By payload.
        self._blocked = defaultdict(list)

    def push(self, job, now, _row=None):
        self.server.reach()
        self._store(job, 0, now, job.job.delay)

    def begin_insert(self):
        """Redis is no part of the app's transactions."""

    def pop(self, queue, now, retry_after, block_for):
        """`now` gives the workers' time. After it has blocked, a worker takes a job without migrating."""
        self.server.reach()
        self._migrate(queue, ":delayed", now())
        self._migrate(queue, ":reserved", now())
        lease = self._reserve(queue, now(), retry_after)
        if lease or not block_for or not self._loop.wait(self._blocked[queue], block_for):
            return lease
        self.server.reach()
        return self._reserve(queue, now(), retry_after)

    def delete(self, lease, now):
        self.server.reach()
        self._calls["zrem"] += 1
        self._take(_key(lease.job.queue, ":reserved"), lease.stored_as, now())

    def release(self, lease, now, delay):
        self.delete(lease, now)
        self._store(lease.job, lease.attempt, now(), delay)

    def record_failure(self, _lease, _exception):
        """The app has no failed_jobs table that the exporter is told of."""

    def set_paused(self, queue, *, paused):
        key = f"{PREFIX}shop_cache_illuminate:queue:paused:redis:{queue}".encode()
        if paused:
            self._keys[key] = b"1"
        else:
            self._keys.pop(key, None)

    def is_paused(self, queue):
        return f"{PREFIX}shop_cache_illuminate:queue:paused:redis:{queue}".encode() in self._keys

    def has_work(self, queue, now, _retry_after):
        timed = (self._keys.get(_key(queue, suffix)) for suffix in (":delayed", ":reserved"))
        return _key(queue) in self._keys or any(min(each.values()) <= now for each in timed if each)

    def has_jobs_from_the_future(self, _queue, _now):
        """A list holds no times."""
        return False

    def stored_jobs(self):
        queues = (value for key, value in self._keys.items() if b"queues:" in key and b":notify" not in key)
        return sum(map(len, queues))

    def flush(self):
        self._calls["flushdb"] += 1
        self.server.clear()

    def _store(self, job, attempts, now, delay):
        payload = job.payload(attempts=attempts).encode()
        self._jobs[payload] = job, attempts, None
        if delay is None:
            self._calls["eval"] += 1
            self._append(job.queue, payload)
        else:
            self._calls["zadd"] += 1
            self._keys.setdefault(_key(job.queue, ":delayed"), {})[payload] = int(now) + delay

    def _append(self, queue, payload):
        self._calls["rpush"] += 2
        self._keys.setdefault(_key(queue), deque()).append(payload)
        self._keys.setdefault(_key(queue, ":notify"), deque()).append(b"1")
        any(wake() for wake in self._blocked[queue])

    def _migrate(self, queue, suffix, now):
        self._calls["eval"] += 1
        self._calls["zrangebyscore"] += 1
        if members := self._keys.get(_key(queue, suffix)):
            due = sorted((score, payload) for payload, score in members.items() if score <= now)
            self._calls["zremrangebyrank"] += bool(due)
            for _, payload in due:
                lease = self._leases.get(payload) if suffix == ":reserved" else None
                self._take(_key(queue, suffix), payload, now)
                if lease:
                    self._jobs[payload] = lease.job, lease.attempt, lease
                self._append(queue, payload)

    def _reserve(self, queue, now, retry_after):
        self._calls["eval"] += 1
        self._calls["lpop"] += 1
        if (payload := self._shift(_key(queue))) is None:
            return None
        self._shift(_key(queue, ":notify"))
        self._calls["lpop"] += 1
        self._calls["zadd"] += 1
        job, attempts, ran_out = self._jobs[payload]
        reserved = job.payload(attempts=attempts + 1).encode()
        # Two copies of a job with one attempt number are one member.
        self._take(_key(queue, ":reserved"), reserved, now)
        lease = self._leases[reserved] = Lease(
            job=job,
            attempt=attempts + 1,
            taken_at=self._loop.now,
            deadline=int(now) + retry_after,
            stored_as=reserved,
            ran_out_before=ran_out,
        )
        self._keys.setdefault(_key(queue, ":reserved"), {})[reserved] = lease.deadline
        return lease

    def _shift(self, key):
        if (values := self._keys.get(key)) is None:
            return None
        if len(values) == 1:
            del self._keys[key]
        return values.popleft()

    def _take(self, key, payload, now):
        members = self._keys.get(key, {})
        if members.pop(payload, None) is None:
            return
        if not members:
            del self._keys[key]
        if key.endswith(b":reserved"):
            self._leases.pop(payload).end(now)


def _key(queue, suffix=""):
    return f"{PREFIX}queues:{queue}{suffix}".encode()
