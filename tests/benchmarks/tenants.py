"""Hundreds of tenant databases under two replicas: `python -m tests.benchmarks.tenants`."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import click
import yaml

from tests.benchmarks.cost.meters import Rate, cpu_seconds, megabytes, threads
from tests.benchmarks.cost.rows import Row, figure
from tests.benchmarks.cost.run import beats, repeating, wait
from tests.benchmarks.cost.stages import alone, announce
from tests.benchmarks.program import by_name, executable_option, log_folder, logs_option, report
from tests.benchmarks.tenant_replica import Replica
from tests.benchmarks.tenant_servers import APP_USER, MONITORS, TENANT_SERVERS
from tests.benchmarks.tenant_workload import END_SECONDS, SimulatedWorker
from tests.support.laravel.app import LaravelApp
from tests.support.product.daemon import Daemon
from tests.support.servers.database import Database

TENANTS = {"mysql": 500, "pgsql": 100}
MAX_CPU_PERCENT = 15
MAX_MEGABYTES = 250
MAX_CONNECTIONS = 10
MAX_SECONDS_TO_NOTICE = 60
SCRAPE_SECONDS = 15
_NEW_TENANT = "tenant_new"


@dataclass(frozen=True, kw_only=True)
class Options:
    tenants: int | None
    retry_after: int
    seconds: int
    start_timeout: int
    listed: bool
    executable: str


@click.command(context_settings={"show_default": True})
@click.option("--server", "dialects", type=click.Choice(TENANTS), multiple=True, default=tuple(TENANTS))
@click.option("--tenants", type=click.IntRange(min=4), show_default="500 on mysql, 100 on pgsql")
@click.option("--retry-after", type=click.IntRange(min=5), default=30)
@click.option("--seconds", default=150, help="Of work. The second half is the steady window.")
@click.option("--start-timeout", default=90, help="Seconds to wait for full metrics before the work begins.")
@click.option("--listed", is_flag=True, help="Write an application for each tenant, in place of `databases`.")
@executable_option
@logs_option
def main(dialects, logs, **options):
    """Watch many tenants, a tenth of them busy, with two daemons. Exits with 1 if a target is missed."""
    options = Options(**options)
    if options.seconds < (least := 2 * (options.retry_after + END_SECONDS)):
        raise click.UsageError(f"The run is too short for its overruns. Give --seconds {least} or more.")
    with log_folder(logs) as folder:
        report(alone(options, each, partial(_measure, each, folder / each)) for each in dialects)


def _measure(dialect, folder, options):
    with TENANT_SERVERS[dialect]() as server, contextlib.ExitStack() as stack:
        tenants = server.add_tenants(options.tenants or TENANTS[dialect])
        worker = stack.enter_context(contextlib.closing(SimulatedWorker(server, options.retry_after)))
        count_connections = stack.enter_context(server.connection_counter())
        app = _Dispatcher(folder / "app", server, tenants[0])
        announce(f"{len(tenants)} tenants are made. Starting the daemons")
        replicas = [_start_replica(stack, folder / user, user, server, tenants, options) for user in MONITORS]
        for replica in replicas:  # Both have started, so neither's start-up time holds the other's.
            stack.enter_context(replica.daemon)
        with repeating(app.dispatch, 1), repeating(partial(_sample, replicas, count_connections), 0.05):
            for _ in beats(1, options.start_timeout):
                if not [replica for replica in replicas if not replica.is_full(tenants)]:
                    break
            announce(
                f"Working for {options.seconds} s. To profile: py-spy top --pid {replicas[0].daemon.pid}"
            )
            woken = _plan_work(worker, tenants, options)
            with repeating(worker.work, 0.01):
                shared, costs = _watch(server, replicas, tenants[-1], options)
        name = f"{len(tenants)} tenants on {server.title}"
        rows = _named([app.row(), *shared], name)
        for number, (replica, cost) in enumerate(zip(replicas, costs, strict=True), 1):
            own = [*replica.breach_rows(worker, woken), *replica.fault_rows(tenants[-1]), *cost]
            rows += _named(own, f"{server.title}, replica {number}")
            (folder / replica.user / "metrics.txt").write_bytes(replica.daemon.get("/metrics").data)
        return rows


class _Dispatcher:
    """A real Laravel dispatch, which opens a connection as a web request does."""

    def __init__(self, folder, server, tenant):
        database = Database(server.dialect, tenant, server)
        self._app = LaravelApp(folder, database=database, env={"DB_USERNAME": APP_USER})
        self._tries, self._errors = 0, []

    def dispatch(self):
        self._tries += 1
        try:
            self._app.dispatch(delay=86_400)  # No worker would take a ready job.
        except RuntimeError as error:
            self._errors.append(" ".join(str(error).split()).partition("SQLSTATE")[2][:150])

    def row(self):
        note = f"of {self._tries} real dispatches. {''.join(self._errors[:1])}"
        return Row("Failed app connects", "", len(self._errors) if self._tries else None, note=note).at_most(
            0
        )


def _start_replica(stack, folder, user, server, tenants, options):
    application = partial(server.application, user, options.retry_after)
    if options.listed:
        applications = {tenant: application(tenant) for tenant in tenants}
    else:
        applications = {"shop": {"databases": "tenant_*", **application()}}
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump({"applications": applications}))
    daemon = Daemon(folder, "--config", "config.yaml", executable=options.executable)
    stack.callback(daemon.kill)
    return Replica(daemon, user, stack.enter_context((folder / "daemon.log").open("rb")))


def _sample(replicas, count_connections):
    connections = count_connections()
    for replica in replicas:
        replica.note_connections(connections[replica.user])
        replica.follow_log()


def _plan_work(worker, tenants, options):
    """Returns the idle tenants whose first job will overrun, in the second half."""
    start = time.time()
    end = start + options.seconds
    busy = max(len(tenants) // 10, 1)
    for tenant in tenants[:busy]:
        worker.keep_busy(tenant, start, end)
    woken = tenants[busy:][: max(busy // 2, 2)]
    first, last = start + options.seconds / 2, end - options.retry_after - END_SECONDS
    for number, tenant in enumerate(woken):
        worker.overrun(tenant, first + (last - first) * number / len(woken), tries=3 if number % 2 else 1)
    return woken


def _watch(server, replicas, doomed, options):
    """Returns the server's rows, and each replica's. Idle tenants slow down during the first half."""
    pids = [replica.daemon.pid for replica in replicas]

    def meters():
        return [Rate(partial(cpu_seconds, pid)) for pid in (server.process.pid, *pids)]

    def scrape():
        for replica in replicas:
            replica.scrape()

    with repeating(scrape, min(SCRAPE_SECONDS, options.seconds / 4)), ThreadPoolExecutor(1) as pool:
        cpu = meters()
        wait(options.seconds / 2)
        _, *early = (100 * rate() for rate in cpu)
        cpu, start, began = meters(), server.log_position(), time.monotonic()
        changing = pool.submit(list if options.listed else partial(_change_tenants, server, replicas, doomed))
        wait(options.seconds / 2)
        server_cpu, *steady = (100 * rate() for rate in cpu)
        end, seconds = server.log_position(), time.monotonic() - began
    costs = [
        _cost_rows(replica, *percents, server.statements(replica.user, start, end), seconds)
        for replica, *percents in zip(replicas, early, steady, strict=True)
    ]
    load = Row(
        "The server's CPU", "% of a core", server_cpu, note="with the apps' work and its statement log"
    )
    return [*changing.result(), load], costs


def _change_tenants(server, replicas, doomed):
    server.add_tenant(_NEW_TENANT)
    created = time.time()
    forced = server.drop_tenant(doomed)
    dropped = time.time()

    def slowest(times, since):
        return None if None in times else max(times) - since

    for _ in beats(2, MAX_SECONDS_TO_NOTICE + 10):
        for replica in replicas:
            if _NEW_TENANT not in replica.shown_at or doomed not in replica.gone_at:
                replica.scrape()
        shown = slowest([replica.shown_at.get(_NEW_TENANT) for replica in replicas], created)
        gone = slowest([replica.gone_at.get(doomed) for replica in replicas], dropped)
        if None not in (shown, gone):
            break
    note = "on the slower replica; scraped every 2 s meanwhile"
    return [
        Row("A new tenant shown", "s", shown, note=note).at_most(MAX_SECONDS_TO_NOTICE),
        Row("A dropped tenant gone", "s", gone, note=note).at_most(MAX_SECONDS_TO_NOTICE),
        Row("DROP DATABASE took", "s", dropped - created, note="refused until forced" if forced else ""),
    ]


def _cost_rows(replica, early, steady, statements, seconds):
    pid = replica.daemon.pid
    return [
        Row("Peak connections", "", replica.peak_connections).at_most(MAX_CONNECTIONS),
        Row("First full metrics", "s", replica.seconds_to_full),
        Row("Own CPU", "% of a core", steady, note=f"{figure(early)}% in the first half").at_most(
            MAX_CPU_PERCENT
        ),
        Row("Own peak memory", "MB", megabytes(pid, "VmHWM"), note=f"{threads(pid)} threads").at_most(
            MAX_MEGABYTES
        ),
        Row("Statements", "a second", statements.total() / seconds, note=by_name(statements, seconds)),
    ]


def _named(rows, name):
    return [replace(row, measure=f"{row.measure}, {name}") for row in rows]


if __name__ == "__main__":
    main()
