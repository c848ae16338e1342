"""What watching R-large costs its Redis."""

import functools

from tests.benchmarks.cost.meters import Rate
from tests.benchmarks.cost.peers import RedisExporter
from tests.benchmarks.cost.redis_workloads import r_large, running_redis
from tests.benchmarks.cost.rows import Row, counts_row, figure
from tests.benchmarks.cost.run import beats, wait
from tests.benchmarks.cost.scraping import Scraper, counts_of, faults_row
from tests.benchmarks.cost.stages import watched_in_turn

BATCHES = (1000, 10_000, 100_000)
SLOWEST_MS = 5
_LOGGED_MICROSECONDS = 100
_MS_A_MINUTE = 60_000


def measure(run):
    with running_redis(run, r_large(run)) as workload:
        client = workload.server.client
        cpu = functools.partial(_cpu_seconds, client)
        yield
        rate = Rate(cpu)
        wait(run.idle_seconds)
        idle = rate()
        yield

        def cost(exporter, seconds):
            with Scraper(exporter) as scrape:
                rate = Rate(cpu)
                for _ in beats(run.scrape_seconds, seconds):
                    scrape()
                return (rate() - idle) * _MS_A_MINUTE

        client.config_set("slowlog-log-slower-than", _LOGGED_MICROSECONDS, "slowlog-max-len", 100_000)
        batch = min(BATCHES, key=lambda batch: _scrape_cost(workload, batch, cpu))
        client.slowlog_reset()
        with RedisExporter(workload, batch) as peer:
            scanning, peer_counts = cost(peer, run.peer_seconds), peer.counts()
        peer_commands = _slow_commands(client)
        with RedisExporter(workload) as peer:
            listed = cost(peer, run.peer_seconds)
        yield
        client.slowlog_reset()
        with watched_in_turn(run, workload) as daemon:
            wait(run.idle_seconds / 3)  # The rest of the first scan, which is not paced.
            before = client.info("commandstats")
            ours = cost(daemon, run.seconds)
            shares = _shares(before, client.info("commandstats"))
            name = "Redis CPU a minute, R-large"
            note = f"batch {batch:,}; less {figure(idle * _MS_A_MINUTE)} ms unwatched; {shares}"
            return [
                Row(f"{name}, discovery on", "ms", ours, scanning, note).ratio_within(most=0.1),
                Row(f"{name}, the peer's keys listed by hand", "ms", ours, listed),
                _slowest_row(_slow_commands(client), peer_commands),
                counts_row("R-large", workload.truth, counts_of(daemon), peer_counts),
                faults_row("R-large", daemon),
            ]


def _cpu_seconds(client):
    info = client.info("cpu")
    return info["used_cpu_sys"] + info["used_cpu_user"]


def _scrape_cost(workload, batch, cpu):
    with RedisExporter(workload, batch) as peer, Scraper(peer) as scrape:
        before = cpu()
        scrape()
        scrape()
        return cpu() - before


def _slow_commands(client):
    """(ms, name), slowest first. The benchmark's own commands come over the Unix socket."""
    entries = client.execute_command("SLOWLOG", "GET", -1)
    return sorted(
        (
            (microseconds / 1000, command[0].upper())
            for _, _, microseconds, command, address, *_ in entries
            if address.startswith("127.0.0.1:")
        ),
        reverse=True,
    ) or [(_LOGGED_MICROSECONDS / 1000, "none was slow enough to be logged")]


def _slowest_row(ours, peer):
    over = sum(ms > SLOWEST_MS for ms, _ in ours)
    note = f"{ours[0][1]}; {over} over the target, start-up included"
    return Row("Slowest Redis command, R-large", "ms", ours[0][0], peer[0][0], note).at_most(SLOWEST_MS)


def _shares(before, after):
    """The commands that took the most time. EVAL is the workload's."""
    spent = {
        name.removeprefix("cmdstat_").upper(): stats["usec"] - before.get(name, {"usec": 0})["usec"]
        for name, stats in after.items()
        if name != "cmdstat_eval"
    }
    top = sorted(spent, key=spent.get, reverse=True)[:3]
    return "time in commands: " + ", ".join(f"{name} {spent[name] / sum(spent.values()):.0%}" for name in top)
