"""Many applications in one daemon, each with R-small."""

import time

import yaml

from tests.benchmarks.cost.meters import Rate, cpu_seconds, megabytes, threads
from tests.benchmarks.cost.redis_workloads import RedisWorkload, r_small
from tests.benchmarks.cost.rows import Row
from tests.benchmarks.cost.run import beats, repeating, temporary_folder, wait
from tests.benchmarks.cost.scraping import Scraper, faults_row, wait_for_counts
from tests.support.servers.redis import RedisServer

MAX_CPU_PERCENT = 10
MAX_CONNECTIONS = 10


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
            wait(run.idle_seconds)  # The first scans, which are not paced.
            with Scraper(daemon) as scrape, repeating(scrape, run.scrape_seconds):
                cpu = Rate(lambda: cpu_seconds(daemon.pid))
                samples = [(threads(daemon.pid), _connections(server)) for _ in beats(0.25, run.seconds / 5)]
                share = cpu()
            most_threads, connections = map(max, zip(*samples, strict=True))
            return [
                Row(f"First full metrics, {name}", "s", start_up),
                Row(f"Own CPU, {name}", "% of a core", share * 100).at_most(MAX_CPU_PERCENT),
                Row(f"Own peak memory, {name}", "MB", megabytes(daemon.pid, "VmHWM")),
                Row(f"Most threads seen, {name}", "", most_threads),
                Row(f"Most connections seen, {name}", "", connections).at_most(MAX_CONNECTIONS),
                faults_row(name, daemon),
            ]


def _connections(server):
    """The benchmark's own come over the Unix socket."""
    return server.client.execute_command("CLIENT", "LIST").count(f" addr={server.host}:")
