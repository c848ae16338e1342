"""How long a new queue takes to reach the daemon's outputs, among many other keys."""

import time

from tests.benchmarks.cost.redis_workloads import Shape, running_redis
from tests.benchmarks.cost.rows import Row, figure
from tests.benchmarks.cost.run import wait
from tests.benchmarks.cost.stages import watched_in_turn
from tests.support.laravel.stored_queues import RedisQueues

# They fall all over the keyspace, so the last is found after nearly a whole scan.
NEW_QUEUES = 50
_QUEUE_KEYS = NEW_QUEUES + 3


def measure(run, *, keys, target):
    keys = run.scaled(keys, least=2 * _QUEUE_KEYS)
    shape = Shape(name="", queues=1, ready=1, reserved=1, cache_keys=keys - _QUEUE_KEYS)
    with running_redis(run, shape) as workload:
        yield
        yield
        yield
        with watched_in_turn(run, workload) as daemon:
            wait(run.idle_seconds / 3)  # The rest of the first scan, which is not paced.
            delays = _delays(daemon, RedisQueues(workload.server.client), timeout=target * 1.2 + 30)
    whole = len(delays) == NEW_QUEUES
    note = f"median {figure(delays[NEW_QUEUES // 2])} s" if whole else f"gave up with {len(delays)} found"
    name = f"Last of {NEW_QUEUES} new queues found, {keys:,} keys"
    return [Row(name, "s", delays[-1] if whole else None, note=note).at_most(target)]


def _delays(daemon, queues, timeout):
    names = {f"new{number}" for number in range(NEW_QUEUES)}
    start, found = time.monotonic(), {}
    for name in names:
        queues.delayed(queue=name)  # One key, where a ready job would give the scan two chances.
    while len(found) < NEW_QUEUES and time.monotonic() < start + timeout:
        wait(0.25)
        shown = names & {queue["queue"] for queue in daemon.status()["queues"]}
        found = dict.fromkeys(shown, time.monotonic() - start) | found
    return sorted(found.values())
