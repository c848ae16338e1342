"""The daemon's memory through an outage and through reloads: `python -m tests.benchmarks.memory`."""

import re
import signal
from functools import partial

import click
import yaml

from tests.benchmarks.cost.meters import Rate, cpu_seconds, megabytes, threads
from tests.benchmarks.cost.redis_workloads import RedisWorkload, Shape
from tests.benchmarks.cost.rows import Row, figure
from tests.benchmarks.cost.run import Run, beats, wait
from tests.benchmarks.cost.scraping import wait_for_counts
from tests.benchmarks.cost.stages import alone
from tests.benchmarks.program import executable_option, log_folder, logs_option, report
from tests.benchmarks.tenant_servers import MONITORS, MariaDbTenants
from tests.support.product.daemon import Daemon
from tests.support.servers.redis import RedisServer

MAX_OUTAGE_MEGABYTES = 150
# The allocator's noise. One kept collector of 2,000 queues is over three times as much.
MAX_GROWTH_MEGABYTES = 10
RETRY_AFTER = 90
PARTS = ("outage", "reloads")


@click.command(context_settings={"show_default": True})
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS)
@click.option("--apps", type=click.IntRange(min=1), default=30, help="On the server that is killed.")
@click.option("--seconds", type=click.IntRange(min=1), default=20, help="Of the outage.")
@click.option("--queues", type=click.IntRange(min=1), default=2000, help="On Redis, for the reloads.")
@click.option("--reloads", type=click.IntRange(min=10), default=100)
@click.option(
    "--settle", type=click.IntRange(min=1), default=15, help="Seconds of rest before memory is read."
)
@executable_option
@logs_option
def main(parts, apps, seconds, queues, reloads, settle, executable, logs):
    """Kill a MariaDB under many apps, and reload many times. Exits with 1 if a target is missed."""
    measures = {
        "outage": partial(_outage, apps, seconds),
        "reloads": partial(_reloads, queues, reloads, settle),
    }
    with log_folder(logs) as folder:
        report(
            alone(Run(executable=executable), part, partial(measures[part], folder / part)) for part in parts
        )


def _write_config(folder, **config):
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))


def _outage(apps, seconds, folder, run):
    with MariaDbTenants() as server:
        names = server.add_tenants(apps)
        _write_config(
            folder, applications={name: server.application(MONITORS[0], RETRY_AFTER, name) for name in names}
        )
        with Daemon(folder, "--config", "config.yaml", executable=run.executable) as daemon:
            daemon.wait_for_metrics(lambda metrics: metrics.total("source_up", source="queues") == apps)
            wait(seconds / 4)
            before = f"{figure(megabytes(daemon.pid))} MB before it"
            server.kill()
            cpu = Rate(lambda: cpu_seconds(daemon.pid))
            wait(seconds)
            share, peak = cpu(), megabytes(daemon.pid, "VmHWM")
            sources = daemon.metrics().find("source_up")
            down = f"{sum(not source.value for source in sources)} of {len(sources)} sources down"
    name = f"{apps} apps, MariaDB killed for {seconds} s"
    return [
        Row(f"Own peak memory, {name}", "MB", peak, note=before).at_most(MAX_OUTAGE_MEGABYTES),
        Row(f"Own CPU, {name}", "% of a core", 100 * share, note=down),
    ]


def _reloads(queues, reloads, settle, folder, run):
    marks, rows = (reloads // 10, reloads // 2, reloads), []
    with RedisServer() as server:
        # Ready jobs would raise an alert for each queue part of the way through.
        workload = RedisWorkload(run, Shape(name="", queues=queues, delayed=1, reserved=0), server)

        def configure(retry_after):
            """The limit has room for `default` too."""
            connection = {
                "driver": "redis",
                "url": server.url,
                "prefix": workload.prefix,
                "retry_after": retry_after,
            }
            _write_config(
                folder,
                limits={"queues": queues + 1},
                applications={"shop": {"connections": {"redis": connection}}},
            )

        configure(RETRY_AFTER)
        with Daemon(folder, "--config", "config.yaml", executable=run.executable) as daemon:
            wait_for_counts(daemon, workload)
            for number in range(1, reloads + 1):
                configure(RETRY_AFTER + number)
                daemon.send_signal(signal.SIGHUP)
                _wait_for_retry_after(daemon, RETRY_AFTER + number)
                wait_for_counts(daemon, workload)
                if number in marks:
                    settled = min(megabytes(daemon.pid) for _ in beats(0.5, settle))
                    note = f"peak {figure(megabytes(daemon.pid, 'VmHWM'))} MB; {threads(daemon.pid)} threads"
                    rows.append(
                        Row(
                            f"Settled memory after {number} reloads, {queues:,} queues",
                            "MB",
                            settled,
                            note=note,
                        )
                    )
    growth = Row(
        f"Growth from reload {marks[0]} to {reloads}",
        "MB",
        rows[-1].ours - rows[0].ours,
        note="the target allows for noise",
    )
    return [*rows, growth.at_most(MAX_GROWTH_MEGABYTES)]


def _wait_for_retry_after(daemon, seconds):
    """Only the new collector can show it."""
    pattern = re.compile(rb"(?m)^laravel_queue_retry_after_seconds\{.*\} %d(\.0)?$" % seconds)
    daemon.wait_for(lambda: pattern.search(daemon.get("/metrics").data), "the new retry_after", interval=0.2)


if __name__ == "__main__":
    main()
