"""What a real Prometheus makes of counters that are born with their first event."""

from itertools import pairwise

from tests.support.laravel.stored_queues import DatabaseQueues
from tests.support.product.web import get
from tests.support.system.ports import ReservedPort
from tests.support.system.waiting import wait_for

COUNTERS = ("failures_total", "lease_breaches_total")


def counted(prometheus, name):
    """`increase()`, without its extrapolation to the edges of the range."""
    stored = get(f"{prometheus.url}/api/v1/query", query=f"laravel_queue_{name}[1h]").json()["data"]["result"]
    steps = (pairwise(float(value) for _, value in series["values"]) for series in stored)
    return sum(after - before if after >= before else after for each in steps for before, after in each)


def test_two_servers_on_one_address_count_first_events_once_and_again_after_a_restart(
    sqlite_database, start_daemon, start_prometheus, cleanup
):
    port = ReservedPort()
    cleanup.callback(port.close)
    address, rows = f"127.0.0.1:{port.number}", DatabaseQueues(sqlite_database)
    servers = [start_prometheus(address) for _ in range(2)]
    options = ("--database-url", sqlite_database.url, "--retry-after", "1", "--interval", "0.5")

    def totals():
        return {counted(server, name) for server in servers for name in COUNTERS}

    for run in (1, 2):
        daemon = start_daemon(*options, "--listen", address)
        daemon.wait_until_up()
        wait_for(lambda: all(server.query("up == 1") for server in servers))
        rows.failed()
        job = rows.reserved()
        daemon.wait_for_metrics(lambda metrics: all(metrics.total(name) == 1 for name in COUNTERS))
        rows.delete(job)

        wait_for(lambda run=run: totals() == {run})
        daemon.terminate()

    for server in servers:
        for name in COUNTERS:
            [(_, increase)] = server.query(f"sum by (queue) (increase(laravel_queue_{name}[1h]))")
            assert 2 <= increase < 3
