"""The stated limits, tried under a memory cap: `python -m tests.benchmarks.limits`."""

import contextlib
import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.cost.meters import Rate, cpu_seconds, megabytes
from tests.support.laravel.payloads import encode, payload
from tests.support.laravel.stored_queues import REDIS_PREFIX, DatabaseQueues, RedisQueues
from tests.support.product.cli import EXECUTABLE, run_cli
from tests.support.product.daemon import Daemon
from tests.support.servers.redis import RedisServer
from tests.support.servers.sql import MariaDbServer, PostgresServer

RETRY_AFTER = 3600
STEADY_SECONDS = 30
# That of deploy/, but stricter: it is put on private writable memory, which counts each thread's whole stack.
MEMORY_CAP = 512 * 2**20


def _on_redis(stack, jobs):
    """`jobs` gives (queue, is reserved, payload)."""
    server = stack.enter_context(RedisServer(guarded=True))
    keys, deadline = RedisQueues(server.client), int(time.time()) + RETRY_AFTER
    total = 0
    # One at a time, so that the server's peak memory is the exporter's doing.
    for total, (queue, reserved, job) in enumerate(jobs, 1):
        if reserved:
            server.client.zadd(keys.key(queue, ":reserved"), {encode(job): deadline - total % 600})
        else:
            server.client.rpush(keys.key(queue), encode(job))
    stored = server.client.info("memory")["used_memory"]
    server.client.config_set("slowlog-log-slower-than", 1000)
    server.client.slowlog_reset()

    def burden():
        peak = server.client.info("memory")["used_memory_peak"] - stored
        slowest = max((entry["duration"] for entry in server.client.slowlog_get(128)), default=0)
        return f"{peak / 1e6:.0f} MB; {f'{slowest / 1000:.0f}' if slowest else 'under 1'} ms"

    return ["--redis-url", server.url, "--redis-prefix", REDIS_PREFIX], total, burden


def _on_sql(server_kind):
    def load(stack, jobs):
        database = stack.enter_context(server_kind()).create_database()
        stack.callback(database.close)
        now = int(time.time())
        times = {"available_at": now, "created_at": now, "attempts": 1}
        rows = [
            times | {"queue": queue, "payload": encode(job), "reserved_at": now if reserved else None}
            for queue, reserved, job in jobs
        ]
        step = 1 if len(rows[0]["payload"]) > 1e6 else len(rows)
        for start in range(0, len(rows), step):
            database.insert("jobs", rows[start : start + step])
        DatabaseQueues(database).failed(rows[0]["payload"])
        return ["--database-url", database.url], len(rows), str

    return load


def _many_leases():
    return ((f"q{n % 2000}", n < 20_000, payload(f"App\\Jobs\\Job{n % 12}")) for n in range(24_000))


def _too_many_queues():
    return ((f"tenant-{n}", False, payload()) for n in range(12_000))


def _large_payloads():
    data = {"commandName": "App\\Jobs\\Import", "command": "x" * 10_000_000}
    return ((f"q{n % 10}", n < 20, payload(data=data)) for n in range(40))


def _large_payloads_among_small():
    """Large leases behind small ones in one set, and a large job at the tail of each of many lists."""
    data = {"commandName": "App\\Jobs\\Import", "command": "x" * 10_000_000}
    yield from (("default", True, payload(data=data) if n < 30 else payload()) for n in range(300))
    for n in range(40):
        yield from ((f"q{n}", False, job) for job in (payload(), payload(data=data)))


def _a_class_for_each_job():
    return ((f"q{n % 20}", True, payload(f"App\\Jobs\\Generated{n}", timeout=60)) for n in range(20_000))


CASES = {
    "2,000 queues and 20,000 leases, Redis": (_on_redis, _many_leases),
    "2,000 queues and 20,000 leases, PostgreSQL": (_on_sql(PostgresServer), _many_leases),
    "12,000 queues, Redis": (_on_redis, _too_many_queues),
    "40 payloads of 10 MB, Redis": (_on_redis, _large_payloads),
    "70 payloads of 10 MB among small ones, Redis": (_on_redis, _large_payloads_among_small),
    "40 payloads of 10 MB, MariaDB": (_on_sql(MariaDbServer), _large_payloads),
    "A new class on each of 20,000 jobs, Redis": (_on_redis, _a_class_for_each_job),
}


def _measure(load, jobs):
    with contextlib.ExitStack() as stack:
        flags, total, burden = load(stack, jobs())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        daemon = stack.enter_context(Daemon(folder, *flags, "--retry-after", RETRY_AFTER))
        resource.prlimit(daemon.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        daemon.wait_for_metrics(lambda metrics: metrics.total("jobs"), timeout=120)
        time.sleep(STEADY_SECONDS / 2)
        cpu = Rate(lambda: cpu_seconds(daemon.pid))
        time.sleep(STEADY_SECONDS)
        share, metrics = cpu(), daemon.metrics()
        limited = [
            each["what"]
            for each in daemon.status()["unseen"]
            if "At most" in each["why"] or "limit" in each["why"]
        ]
        limited += ["labels"] if metrics.total("label_overflows_total") else []
        healthy = (
            min(sample.value for sample in metrics.find("source_up")) == 1 and "Traceback" not in daemon.log
        )
        cells = (
            f"{metrics.total('jobs'):,.0f} of {total:,}",
            f"{len(metrics.samples):,}",
            f"{share:.1%}",
            f"{megabytes(daemon.pid, 'VmHWM'):.0f} MB",
            burden(),
            "yes" if limited else "",
        )
        return cells, healthy and (
            metrics.total("jobs") == total or "Some queues are not monitored" in limited
        )


CONFIGS = {
    "A config file of 1 GB": lambda file: file.truncate(10**9),
    "A config nested 100,000 deep": lambda file: file.write("a: " + "[" * 100_000 + "]" * 100_000),
    "A config whose aliases make 10^30 values": lambda file: file.write(
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(30))
    ),
}


def _refusal_of(write):
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        write(file)
        file.flush()
        started = time.monotonic()
        result = run_cli(f"--data={MEMORY_CAP}", EXECUTABLE, "check-config", file.name, executable="prlimit")
        said = result.stderr.replace(file.name, "FILE").strip()
    return f"{time.monotonic() - started:.1f} s, {said}", result.returncode == 2 and "Traceback" not in said


def main():
    print(
        "| Case | Jobs counted | Series | CPU | Peak memory | Redis's extra memory; "
        "slowest command | Past a limit |"
    )
    print("|---" * 7 + "|")
    failed = False
    for name, case in CASES.items():
        cells, passed = _measure(*case)
        print(f"| {' | '.join([name if passed else f'**Failed:** {name}', *cells])} |", flush=True)
        failed |= not passed
    for name, write in CONFIGS.items():
        outcome, passed = _refusal_of(write)
        print(f"\n{name if passed else f'**Failed:** {name}'}: {outcome}")
        failed |= not passed
    sys.exit(failed)


if __name__ == "__main__":
    main()
