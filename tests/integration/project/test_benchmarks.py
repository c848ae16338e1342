"""The cost benchmarks still run, at a size that says nothing of speed."""

import contextlib
import importlib
import math

import pytest
from click.testing import CliRunner

from tests.benchmarks.cost.parts import PARTS, measure
from tests.benchmarks.cost.run import Run
from tests.benchmarks.tenant_servers import CONNECT, MONITORS, TENANT_SERVERS
from tests.support.servers.database import PASSWORD, Database

TINY = Run(scale=0.001, seconds=0.5, retry_after=4, scrape_seconds=0.25, serve_flags=("--interval", 0.5))
# Each of these is another part's code with other numbers.
REPEATS = {"discovery-small", "mariadb-default"}
AGAINST_A_PEER = {"redis", "mariadb", "postgres", "footprint", "scrape"}


@pytest.mark.parametrize("name", [name for name in PARTS if name not in REPEATS])
def test_a_part_gives_figures_and_both_sides_count_the_same_jobs(name):
    ((_, rows),) = measure(TINY, {name})

    assert rows[0].ours is not None, rows
    for row in rows:
        assert all(value is None or math.isfinite(value) for value in (row.ours, row.peer))
        assert (row.met is None) == (not row.target)
        assert row.markdown().count("|") == 8
    counts = [row for row in rows if row.unit == "jobs"]
    assert len(counts) == (name in AGAINST_A_PEER)
    for row in counts:
        assert row.met
        assert row.ours == row.peer > 0


@pytest.mark.parametrize("name", ["tenants", "idle", "memory"])
def test_a_long_benchmark_loads_and_can_measure_another_program(name):
    result = CliRunner().invoke(importlib.import_module(f"tests.benchmarks.{name}").main, ["--help"])

    assert "--executable" in result.output


@pytest.mark.parametrize("dialect", TENANT_SERVERS)
def test_a_server_counts_the_logins_and_statements_of_one_user(dialect):
    user, other = MONITORS
    with TENANT_SERVERS[dialect]() as server, server.connection_counter() as connections:
        (tenant,) = server.add_tenants(1)
        with contextlib.closing(Database(dialect, tenant, server, (user, PASSWORD))) as database:
            with contextlib.closing(database.engine.raw_connection()) as connection:
                start = server.log_position()
                connection.cursor().execute("select id FROM jobs")
                connection.cursor().execute("(SELECT id FROM jobs)\nUNION ALL (SELECT id FROM failed_jobs)")
                connection.rollback()
                end = server.log_position()
            assert connections()[user] == 1

        sent = server.statements(user, start, end)
        assert (sent["SELECT"], sent["ROLLBACK"], sent[CONNECT]) == (2, 1, 0)
        assert server.statements(user, 0, end)[CONNECT] == 1
        assert not server.statements(other, 0, end)
