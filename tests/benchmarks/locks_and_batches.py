"""What watching locks and batches costs: `python -m tests.benchmarks.locks_and_batches`."""

import argparse
import json
import re
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from laravel_queue_exporter.collectors.batches.readers import Batches
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.settings import BatchesTable
from tests.support.laravel.stored_queues import REDIS_PREFIX
from tests.support.product.daemon import Daemon
from tests.support.servers.database import DIALECTS, PASSWORD, USERNAME
from tests.support.servers.redis import RedisServer
from tests.support.servers.sql import SQL_SERVERS, create_sqlite_database

KEYS, BATCHES, OPEN_BATCHES = 1_000_000, 100_000, 100
INTERVAL = 5
FILL = "for n = ARGV[2], ARGV[3] do redis.call('SET', ARGV[1] .. n, 'owner') end"


def measure_locks(folder, locks, seconds):
    """The whole daemon, on a database of a million keys of which `locks` are locks with no expiry."""
    with RedisServer() as server:
        lock = f"{REDIS_PREFIX}cache_laravel_unique_job:App\\Jobs\\Sync:"
        server.client.eval(FILL, 0, lock, 1, locks)
        server.client.eval(FILL, 0, f"{REDIS_PREFIX}cache_page:", locks + 1, KEYS)
        started = time.monotonic()
        with Daemon(folder / str(locks), "--redis-url", server.url, "--redis-prefix", REDIS_PREFIX) as daemon:
            daemon.wait_for_metrics(lambda metrics: metrics.total("locks") >= min(locks, 2000))
            found_after = time.monotonic() - started
            daemon.wait_for(lambda: "The first scan of its keys" not in json.dumps(daemon.status()["unseen"]))
            server.client.config_resetstat()
            time.sleep(seconds)  # The span that is measured.
            calls = server.client.info("commandstats")
            memory = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())

    def share(*commands):
        return sum(calls.get(f"cmdstat_{name}", {"usec": 0})["usec"] for name in commands) / seconds / 1e6

    print(
        f"{locks:>9,} locks: first counted after {found_after:.0f} s; "
        f"Redis spends {share('pttl', 'getrange'):.4%} of a core on lock checks "
        f"and {share('scan'):.2%} on the queues' scan; "
        f"the daemon peaks at {int(memory[1]) / 1024:.0f} MB"
    )


def measure_batches(folder, dialect):
    with ExitStack() as stack:
        if dialect == "sqlite":
            database, place = create_sqlite_database(folder), {}
        else:
            server = stack.enter_context(SQL_SERVERS[dialect]())
            database = server.create_database()
            place = {"host": server.host, "port": server.port, "username": USERNAME, "password": PASSWORD}
        stack.callback(database.close)
        database.insert("job_batches", [_batch(number) for number in range(BATCHES)])
        settings = BatchesTable(address=SqlAddress(dialect=dialect, database=database.name, **place))
        batches = Batches(settings)
        stack.callback(batches.close)
        scans, follows = [], []
        for _ in range(4):
            batches._scanned_at = float("-inf")  # noqa: SLF001 - the next scan is minutes away
            scans.append(_seconds_for(batches.read))
            follows.append(_seconds_for(batches.read))
        period = min(batches._scan_budget.spacing, 1800)  # noqa: SLF001
    scan, follow = min(scans), min(follows)
    print(
        f"{dialect:>6}: a scan of {BATCHES:,} batches takes {scan * 1000:.0f} ms, every {period:.0f} s; "
        f"other polls take {follow * 1000:.1f} ms; busy {scan / period + follow / INTERVAL:.2%} of the time"
    )


def _batch(number):
    is_open = number >= BATCHES - OPEN_BATCHES
    counts = {"total_jobs": 10, "pending_jobs": 5 * is_open, "failed_jobs": 0, "failed_job_ids": "[]"}
    times = {"created_at": int(time.time()), "finished_at": None if is_open else int(time.time())}
    return {"id": f"{number:036x}", "name": "import", "options": "x" * 1000} | counts | times


def _seconds_for(read):
    started = time.perf_counter()
    read()
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=45, help="how long the daemon is measured")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder:
        for locks in (100, KEYS):
            measure_locks(Path(folder), locks, seconds)
        for dialect in DIALECTS:
            measure_batches(Path(folder), dialect)


if __name__ == "__main__":
    main()
