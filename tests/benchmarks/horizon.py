"""The cost of one poll of Horizon, with no history and with 500,000 job hashes."""

import contextlib
import statistics
import time

from tests.support.laravel.horizon import Horizon, PolledMonitor, application
from tests.support.servers.redis import RedisServer

JOB_HASHES = 500_000
FAILED = 5000
QUEUES, CLASSES, HOSTS = 10, 50, 3
POLLS = 200

FILL = """
for n = tonumber(ARGV[1]), tonumber(ARGV[2]) - 1 do
    local uuid, at = string.format('%036d', n), ARGV[3] - n / 200
    local status = n < tonumber(ARGV[4]) and 'failed' or 'completed'
    redis.call('HSET', 'shop_horizon:' .. uuid, 'status', status, 'reserved_at', at - 2, status .. '_at', at)
    redis.call('ZADD', 'shop_horizon:' .. status .. '_jobs', -at, uuid)
end
"""


def complete_jobs(horizon, classes):
    for number in range(classes):
        horizon.count(10, 100, f"queue-{number % QUEUES}", f"App\\Jobs\\Job{number}")


def server_cost(server):
    info = server.client.info("all")
    return info["total_commands_processed"], info["used_cpu_sys"] + info["used_cpu_user"]


def measure(server, horizon, *, busy):
    """Medians for a poll and one INFO: commands, and CPU milliseconds in Redis and in the monitor."""
    costs = []
    with contextlib.closing(PolledMonitor(application(server))) as monitor:
        for _ in range(3):
            monitor.poll()
        for _ in range(POLLS):
            complete_jobs(horizon, int(busy))
            before, started = server_cost(server), time.thread_time()
            monitor.horizon_runners[0].run_once()
            cpu, after = time.thread_time() - started, server_cost(server)
            costs.append((after[0] - before[0], (after[1] - before[1]) * 1e3, cpu * 1e3))
    return [statistics.median(column) for column in zip(*costs, strict=True)]


def main():
    with RedisServer() as server:
        horizon = Horizon(server.client)
        for host in range(HOSTS):
            horizon.beat(f"web-{host}-aB3d", pools={f"redis:queue-{n}": 2 for n in range(QUEUES)})
        complete_jobs(horizon, CLASSES)
        print("job hashes  workers  commands  Redis ms  monitor CPU ms")
        for hashes in (0, JOB_HASHES):
            for start in range(0, hashes, 10_000):
                server.client.eval(FILL, 0, start, start + 10_000, time.time(), FAILED)
            for busy in (False, True):
                commands, in_redis, cpu = measure(server, horizon, busy=busy)
                state = "busy" if busy else "idle"
                print(f"{hashes:>10,}  {state:>7}  {commands:>8.0f}  {in_redis:>8.2f}  {cpu:>14.2f}")


if __name__ == "__main__":
    main()
