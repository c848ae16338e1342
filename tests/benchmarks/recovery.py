"""How soon the daemon is back after its store is, and how soon it exits."""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.cost.meters import timed
from tests.support.daemon import Daemon
from tests.support.redis_server import RedisServer
from tests.support.sql_servers import MariaDbServer, PostgresServer
from tests.support.stored_queues import REDIS_PREFIX

INTERVAL = 5
MOST_EXIT_SECONDS = 3
# Past every read's deadline, so that the daemon has given up its connections.
OUTAGE_SECONDS = 21
SERVERS = {"Redis": RedisServer, "MariaDB": MariaDbServer, "PostgreSQL": PostgresServer}


def _measure(kind):
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(kind())
        if kind is RedisServer:
            flags = ["--redis-url", server.url, "--redis-prefix", REDIS_PREFIX]
        else:
            flags = ["--database-url", stack.enter_context(contextlib.closing(server.create_database())).url]
        daemon = stack.enter_context(Daemon(Path(stack.enter_context(tempfile.TemporaryDirectory())), *flags))
        seconds = []
        for fail, recover in ((server.kill, server.start), (server.freeze, server.thaw)):
            daemon.wait_until_up()
            fail()
            time.sleep(OUTAGE_SECONDS)
            assert daemon.total("source_up") == 0
            recover()
            seconds.append(timed(daemon.wait_until_up))
        with server.frozen():
            daemon.wait_for_value("source_up", 0, source="queues")
            return *seconds, timed(daemon.terminate)


def main():
    print(
        "| Store | Up again after a kill | Up again after a freeze | Exit while it is frozen "
        "|\n|---|---|---|---|"
    )
    missed = False
    for name, kind in SERVERS.items():
        *recoveries, exit_seconds = figures = _measure(kind)
        print(f"| {name} | {' | '.join(f'{seconds:.1f} s' for seconds in figures)} |", flush=True)
        missed |= max(recoveries) > 2 * INTERVAL or exit_seconds > MOST_EXIT_SECONDS
    sys.exit(missed)


if __name__ == "__main__":
    main()
