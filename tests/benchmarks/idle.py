"""What one idle app costs its server, counted by the server: `python -m tests.benchmarks.idle`."""

import contextlib
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import click
import yaml

from tests.benchmarks.cost.rows import Row
from tests.benchmarks.cost.run import beats, interrupted, repeating, wait
from tests.benchmarks.cost.stages import alone
from tests.benchmarks.program import by_name, executable_option, log_folder, logs_option, report
from tests.benchmarks.tenant_servers import MONITORS, TENANT_SERVERS
from tests.support.laravel.horizon import Horizon
from tests.support.laravel.payloads import payload
from tests.support.laravel.stored_queues import REDIS_PREFIX, DatabaseQueues, RedisQueues
from tests.support.product.daemon import Daemon
from tests.support.servers.database import Database
from tests.support.servers.redis import RedisServer

MAX_COMMANDS, MAX_SLOW_COMMANDS, MAX_STATEMENTS = 120, 11, 60
MAX_SQL_CONNECTIONS = 3
SLOW_INTERVAL = 60
SCRAPE_SECONDS = 15
_MAX_LEASE_TO_WAIT_OUT = 120
_SECOND_RUN_SECONDS = 20
_QUEUES = ("default", "high", "low", "mail", "reports")
# The stand-in for Horizon sends only these, and the exporter never writes.
_HORIZON_WRITES = {"HSET", "ZADD", "EXPIRE"}


@dataclass(frozen=True, kw_only=True)
class Options:
    quiet: int
    minutes: int
    slow_minutes: int
    retry_after: int
    executable: str


class _RedisApp:
    unit, max_connections = "commands", 10

    def __init__(self, stack, folder, retry_after, *, given):
        self._server = stack.enter_context(RedisServer())
        self._queues = RedisQueues(self._server.client, retry_after=retry_after)
        self._server.client.mset({f"{REDIS_PREFIX}laravel_cache_:page:{number}": 1 for number in range(20)})
        self.flags = ["--redis-url", self._server.url]
        if given == "timers":
            self.flags += ["--redis-prefix", REDIS_PREFIX, "--retry-after", retry_after]
        elif given == "horizon":
            self._add_horizon(stack, folder / "config.yaml", retry_after)

    def _add_horizon(self, stack, config, retry_after):
        self._queues.delayed(due_in=86_400)
        horizon = Horizon(self._server.connect(), "laravel_horizon:", REDIS_PREFIX)
        pools = {f"redis:{queue}": 1 for queue in _QUEUES}
        beat = partial(horizon.beat, pools=pools, life=15, timeout=str(retry_after * 2 // 3))
        beat()
        stack.enter_context(repeating(beat, 1))
        connection = {"driver": "redis", "url": self._server.url, "prefix": REDIS_PREFIX}
        connection |= {"retry_after": retry_after, "queues": list(_QUEUES)}
        config.write_text(yaml.safe_dump({"applications": {"shop": {"connections": {"redis": connection}}}}))
        self.flags = ["--config", config]

    def meter(self):
        """Returns a function that gives the commands since now, less the meter's own."""
        before = self._commands()
        return lambda: self._commands() - before - Counter(INFO=1)

    def connections(self):
        return sum(each["addr"].startswith(self._server.host) for each in self._server.client.client_list())

    def take(self, job, attempt):
        if attempt > 1:
            self._queues.delete(job)
        self._queues.reserved(job, attempts=attempt)

    def _commands(self):
        calls = {
            name.removeprefix("cmdstat_").upper().replace("|", " "): stats["calls"] + stats["rejected_calls"]
            for name, stats in self._server.client.info("commandstats").items()
        }
        return Counter({name: count for name, count in calls.items() if name not in _HORIZON_WRITES})


class _SqlApp:
    unit, max_connections = "statements", MAX_SQL_CONNECTIONS

    def __init__(self, stack, _folder, retry_after, *, dialect, given):
        self._server = stack.enter_context(TENANT_SERVERS[dialect]())
        (name,) = self._server.add_tenants(1)
        self._database = stack.enter_context(contextlib.closing(Database(dialect, name, self._server)))
        self.flags = ["--database-url", self._server.url(MONITORS[0], name)]
        self.flags += ["--retry-after", retry_after] if given == "timers" else []

    def meter(self):
        start = self._server.log_position()
        return lambda: self._server.statements(MONITORS[0], start, self._server.log_position())

    def connections(self):
        with self._server.connection_counter() as count:
            return count()[MONITORS[0]]

    def take(self, job, attempt):
        if attempt == 1:
            DatabaseQueues(self._database).ready(job)
        self._database.execute(
            "UPDATE jobs SET attempts = :n, reserved_at = :now", n=attempt, now=int(time.time())
        )


_REDIS_APPS = {
    "only a URL": partial(_RedisApp, given="url"),
    "prefix and retry_after": partial(_RedisApp, given="timers"),
    "five queues and Horizon": partial(_RedisApp, given="horizon"),
}
# By group: (name, the app, its target a minute).
CASES = {
    "redis": [(f"Redis, {name}", app, MAX_COMMANDS) for name, app in _REDIS_APPS.items()],
    "redis-slow": [
        (f"Redis, {name}, --interval {SLOW_INTERVAL}", app, MAX_SLOW_COMMANDS)
        for name, app in _REDIS_APPS.items()
    ],
    **{
        dialect: [
            (f"{server.title}, {name}", partial(_SqlApp, dialect=dialect, given=given), MAX_STATEMENTS)
            for name, given in (("only a URL", "url"), ("retry_after", "timers"))
        ]
        for dialect, server in TENANT_SERVERS.items()
    },
}


@click.command(context_settings={"show_default": True})
@click.option("--case", "groups", type=click.Choice(CASES), multiple=True, default=tuple(CASES))
@click.option("--quiet", type=click.IntRange(min=0), default=75, help="Seconds before the window.")
@click.option("--minutes", type=click.IntRange(min=1), default=2, help="The window.")
@click.option("--slow-minutes", type=click.IntRange(min=1), default=3, help="The window of redis-slow.")
@click.option(
    "--retry-after",
    type=click.IntRange(min=5),
    default=90,
    help=f"Up to {_MAX_LEASE_TO_WAIT_OUT}, each case ends with a job that overruns it.",
)
@executable_option
@logs_option
def main(groups, logs, **options):
    """Count what idle apps are sent, each on a server of its own. Exits with 1 if a target is missed."""
    cases = [(group, *case) for group in groups for case in CASES[group]]
    with log_folder(logs) as folder, ThreadPoolExecutor(len(cases)) as pool:
        results = [
            pool.submit(
                alone, Options(**options), case[1], partial(_measure, folder / f"{case[0]}-{number}", *case)
            )
            for number, case in enumerate(cases)
        ]
        try:
            report(result.result() for result in results)
        finally:
            interrupted.set()


def _measure(folder, group, name, open_app, target, options):
    slow = group == "redis-slow"
    minutes = options.slow_minutes if slow else options.minutes
    folder.mkdir()
    with contextlib.ExitStack() as stack:
        app = open_app(stack, folder, options.retry_after)
        flags = [*app.flags, *(["--interval", SLOW_INTERVAL] if slow else [])]
        daemon = stack.enter_context(Daemon(folder, *flags, executable=options.executable))
        daemon.wait_until_up()
        stack.enter_context(repeating(partial(daemon.get, "/metrics"), SCRAPE_SECONDS))
        wait(options.quiet)
        sent_since = app.meter()
        wait(60 * minutes)
        sent = sent_since()
        sources = daemon.metrics().find("source_up")
        watched = "watched: " + ", ".join(sorted({source.labels["source"] for source in sources}))
        rows = [
            Row(
                f"Idle cost, {name}",
                f"{app.unit} a minute",
                sent.total() / minutes,
                note=by_name(sent, minutes),
            ).at_most(target),
            Row(f"Connections held, {name}", "", app.connections()).at_most(app.max_connections),
            Row(
                f"Sources down, {name}", "", sum(not source.value for source in sources), note=watched
            ).at_most(0),
        ]
        if options.retry_after <= _MAX_LEASE_TO_WAIT_OUT:
            caught = _overrun(app, daemon, options.retry_after)
            rows.append(
                Row(
                    f"Breaches logged of the first job's one, {name}", "", caught, target="1", met=caught == 1
                )
            )
        return rows


def _overrun(app, daemon, retry_after):
    """Another worker takes the job just after its deadline. Returns how many breaches were logged."""
    job = payload(tries=3)
    app.take(job, 1)
    wait(int(time.time()) + retry_after + 0.2 - time.time())
    app.take(job, 2)
    for _ in beats(0.5, min(_SECOND_RUN_SECONDS, retry_after - 2)):
        if daemon.logged_breaches():
            break
    return daemon.logged_breaches().count((job["uuid"], 1))


if __name__ == "__main__":
    main()
