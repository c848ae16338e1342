"""How soon the daemon is back after its store is, and how soon it exits."""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.cost.meters import timed
from tests.support.laravel.stored_queues import REDIS_PREFIX
from tests.support.product.daemon import Daemon
from tests.support.servers.faults import dropped, full, killed, locked_by_a_migration
from tests.support.servers.redis import RedisServer
from tests.support.servers.sql import MariaDbServer, PostgresServer

INTERVAL = 5
MAX_EXIT_SECONDS = 3
# Past every read's deadline, so that the daemon has given up its connections.
OUTAGE_SECONDS = 21
SERVERS = {"Redis": RedisServer, "MariaDB": MariaDbServer, "PostgreSQL": PostgresServer}
FAULTS = ("Killed", "Frozen", "Table locked", "Table dropped", "Full")


def _healthy(metrics):
    up = {sample.value for sample in metrics.find("source_up")} == {1}
    return up and not metrics.total("redis_refusing_writes")


def _measure(kind):
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(kind())
        faults = {"Killed": killed(server), "Frozen": server.frozen()}
        if kind is RedisServer:
            flags = ["--redis-url", server.url, "--redis-prefix", REDIS_PREFIX]
            faults["Full"] = full(server)
        else:
            database = stack.enter_context(contextlib.closing(server.create_database()))
            flags = ["--database-url", database.url]
            faults |= {"Table locked": locked_by_a_migration(database), "Table dropped": dropped(database)}
        daemon = stack.enter_context(Daemon(Path(stack.enter_context(tempfile.TemporaryDirectory())), *flags))
        daemon.wait_until_up()
        seconds = {}
        for name, fault in faults.items():
            with fault:
                time.sleep(OUTAGE_SECONDS)
                assert not _healthy(daemon.metrics())
            seconds[name] = timed(lambda: daemon.wait_for_metrics(_healthy))
        with server.frozen():
            daemon.wait_for_value("source_up", 0, source="queues")
            return seconds, timed(daemon.terminate)


def main():
    print(f"| Store | {' | '.join(FAULTS)} | Exit while it is frozen |\n|{'---|' * (len(FAULTS) + 2)}")
    missed = False
    for name, kind in SERVERS.items():
        recoveries, exit_seconds = _measure(kind)
        cells = [f"{recoveries[fault]:.1f} s" if fault in recoveries else "" for fault in FAULTS]
        print(f"| {name} | {' | '.join(cells)} | {exit_seconds:.1f} s |", flush=True)
        missed |= max(recoveries.values()) > 2 * INTERVAL or exit_seconds > MAX_EXIT_SECONDS
    sys.exit(missed)


if __name__ == "__main__":
    main()
