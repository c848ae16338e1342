"""Many applications in one daemon, each with R-small."""

import time

import yaml

from tests.benchmarks.cost.meters import Rate, cpu_seconds, megabytes, threads
from tests.benchmarks.cost.redis_workloads import RedisWorkload, r_small
from tests.benchmarks.cost.rows import Row
from tests.benchmarks.cost.run import beats, repeating, temporary_folder, wait
from tests.benchmarks.cost.scraping import faults_row, wait_for_counts
from tests.support.servers.redis import RedisServer


def measure(run):
    count = run.shrunk(200, least=2)
    return [
        *_measure(run, f"{count} applications in one Redis database", [0] * count),
        *_measure(run, f"{count} applications in a Redis database each", range(count)),
    ]


def _measure(run, name, databases):
    with RedisServer("--databases", len(databases)) as server, temporary_folder() as folder:
        workloads, applications = [], {}
        for number, db in enumerate(databases):
            prefix = f"app{number}_database_"
            workloads.append(RedisWorkload(run, r_small(run), server, prefix=prefix, db=db))
            url = f"redis://{server.address}/{db}"
            connection = {"driver": "redis", "url": url, "prefix": prefix, "retry_after": run.retry_after}
            applications[f"app{number}"] = {"connections": {"redis": connection}}
        config = folder / "queues.yaml"
        config.write_text(yaml.safe_dump({"applications": applications}))
        start = time.perf_counter()
        with (
            repeating(lambda: [workload.work() for workload in workloads], 1),
            run.daemon("--config", config) as daemon,
        ):
            wait_for_counts(daemon, *workloads)
            start_up = time.perf_counter() - start
            wait(run.idle_seconds / 6)
            cpu = Rate(lambda: cpu_seconds(daemon.pid))
            most_threads = max(threads(daemon.pid) for _ in beats(0.02, run.idle_seconds))
            connections = sum(
                client["addr"].startswith(server.host) for client in server.client.client_list()
            )
            return [
                Row(f"First full metrics, {name}", "s", start_up),
                Row(f"Own CPU, {name}", "% of a core", cpu() * 100),
                Row(f"Own peak memory, {name}", "MB", megabytes(daemon.pid, "VmHWM")),
                Row(f"Most threads seen, {name}", "", most_threads),
                Row(f"Connections, {name}", "", connections),
                faults_row(name, daemon),
            ]
