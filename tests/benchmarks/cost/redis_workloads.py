"""R-small, R-large and R-fat. Redis builds them itself, which is far faster than sending them."""

import contextlib
import itertools
import time
from dataclasses import dataclass

from tests.benchmarks.cost.jobs import SERIAL_DIGITS, templates
from tests.benchmarks.cost.run import repeating
from tests.support.laravel.stored_queues import REDIS_PREFIX, RedisQueues
from tests.support.servers.redis import RedisServer

_BATCH = 50_000
_DAY = 86_400
# ARGV: the first serial, two numbers for the script, then the head and tail of each template.
_PRELUDE = f"""
local serial, count, score = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local function job()
  serial = serial + 1
  local at = 4 + 2 * (serial % ((#ARGV - 3) / 2))
  return ARGV[at] .. string.format('%0{SERIAL_DIGITS}d', serial) .. ARGV[at + 1]
end
"""
_PUSH = (
    "for _ = 1, count do redis.call('RPUSH', KEYS[1], job()) redis.call('RPUSH', KEYS[1] .. ':notify', 1) end"
)
_DELAY = "for n = 1, count do redis.call('ZADD', KEYS[1] .. ':delayed', score + n, job()) end"
_RESERVE = "for n = 2, #KEYS do redis.call('ZADD', KEYS[1] .. ':reserved', score - KEYS[n], job()) end"
_CACHE = "for n = 1, count do redis.call('SET', KEYS[1] .. (serial + n), 's:12:\"cached value\";') end"
# Here `count` is how long a job runs and `score` is retry_after.
_WORK = """
local deadline = redis.call('TIME')[1] + score
for _, key in ipairs(KEYS) do
  for _ = 1, redis.call('ZREMRANGEBYSCORE', key .. ':reserved', '-inf', deadline - count) do
    local taken = job()
    local head = redis.call('LPOP', key)
    if head then
      redis.call('RPUSH', key, (string.gsub(taken, '"attempts":1', '"attempts":0')))
      taken = string.gsub(head, '"attempts":0', '"attempts":1')
    end
    redis.call('ZADD', key .. ':reserved', deadline, taken)
  end
end
"""


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The jobs are those of each queue."""

    name: str
    queues: int
    ready: int = 0
    delayed: int = 0
    reserved: int
    payload_bytes: int = 700
    cache_keys: int = 0


def r_small(run):
    return Shape(name="R-small", queues=10, ready=run.scaled(100), reserved=run.scaled(2))


def r_large(run):
    queues = run.shrunk(200, least=2)
    totals = {"ready": 1_000_000, "delayed": 100_000, "reserved": 2000}
    each = {state: run.scaled(total / queues) for state, total in totals.items()}
    return Shape(name="R-large", queues=queues, cache_keys=run.scaled(1_000_000), **each)


def r_fat(run):
    queues = run.shrunk(200, least=2)
    return Shape(name="R-fat", queues=queues, reserved=run.scaled(2000 / queues), payload_bytes=100_000)


class RedisWorkload:
    """One application's queues. `work` ends and takes jobs as workers would, and changes no count."""

    def __init__(self, run, shape, server, *, prefix=REDIS_PREFIX, db=0):
        self.shape, self.server, self.prefix = shape, server, prefix
        self.source_flags = ("--redis-url", server.url)
        self._run, self._client = run, server.connect(db)
        self._serials = itertools.count(0, _BATCH)
        self._key = RedisQueues(self._client, prefix=prefix).key
        self._queues = [f"q{number}" for number in range(shape.queues)]
        self._taken = templates(run, shape.payload_bytes, id="0" * 32, attempts=1)
        waiting = templates(run, shape.payload_bytes, id="0" * 32, attempts=0)
        self._repeat(_CACHE, f"{prefix}laravel_cache_:page:", shape.cache_keys, [])
        for queue in self._queues:
            self.push(queue, shape.ready, waiting)
            self._repeat(_DELAY, self._key(queue), shape.delayed, waiting, int(time.time()) + _DAY)
        ages = itertools.cycle(range(run.job_seconds))
        for queue in self._queues:
            keys = [self._key(queue), *itertools.islice(ages, 0, 7 * shape.reserved, 7)]
            self._script(_RESERVE, keys, 0, int(time.time()) + run.retry_after, self._taken)

    @property
    def truth(self):
        states = {"ready": self.shape.ready, "delayed": self.shape.delayed, "reserved": self.shape.reserved}
        return {(queue, state): jobs for queue in self._queues for state, jobs in states.items() if jobs}

    @property
    def keys(self):
        """The (queue, state) that each key holds."""
        suffixes = {"ready": "", "delayed": ":delayed", "reserved": ":reserved"}
        return {self._key(q, suffix): (q, state) for q in self._queues for state, suffix in suffixes.items()}

    def push(self, queue, count, jobs):
        self._repeat(_PUSH, self._key(queue), count, jobs)

    def waiting(self, queue):
        return self._client.llen(self._key(queue))

    def work(self):
        keys = [self._key(queue) for queue in self._queues]
        self._script(_WORK, keys, self._run.job_seconds, self._run.retry_after, self._taken)

    def _repeat(self, script, key, count, jobs, score=0):
        for done in range(0, count, _BATCH):
            self._script(script, [key], min(count - done, _BATCH), score + done, jobs)

    def _script(self, script, keys, count, score, jobs):
        arguments = [next(self._serials), count, score, *itertools.chain.from_iterable(jobs)]
        self._client.eval(_PRELUDE + script, len(keys), *keys, *arguments)


@contextlib.contextmanager
def running_redis(run, shape):
    """A server of its own, on which the workload's jobs keep running."""
    with RedisServer() as server:
        workload = RedisWorkload(run, shape, server)
        with repeating(workload.work, 1):
            yield workload
