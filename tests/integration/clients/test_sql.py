"""SQL servers over TLS, sockets, schemas and a pooler, and as replicas."""

import contextlib

import pytest
from sqlalchemy import text

from laravel_queue_exporter.clients.sql.client import SqlClient
from laravel_queue_exporter.collectors.locks.readers.sql import DatabaseLocks
from laravel_queue_exporter.collectors.queues.drivers.database import driver as database_queues
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.readings import LeaseCheck, QueueKey
from laravel_queue_exporter.settings.addresses import parse_database_url
from tests.support.laravel.stored_queues import DatabaseQueues
from tests.support.product.cli import grant
from tests.support.product.fresh_scrape import fresh_scrape
from tests.support.servers.database import PASSWORD, USERNAME
from tests.support.servers.least_privilege import MONITOR_LOGIN
from tests.support.servers.pooler import PgBouncer
from tests.support.servers.sql import SQL_SERVERS

CIPHER = {
    "mysql": "SHOW SESSION STATUS LIKE 'Ssl_cipher'",
    "pgsql": "SELECT cipher FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
}
REPLICA = "is a replica (it is read-only), whose lag makes finished jobs look held"
SETTINGS = "SELECT name, setting FROM pg_settings WHERE name <> 'application_name'"


def ask(url, query, deadline=20):
    grant("--database-url", url)
    with contextlib.closing(SqlClient(parse_database_url(url), "jobs", deadline)) as client:
        return client.read(lambda reads: reads.rows(text(query)))[0][-1]


@pytest.mark.parametrize("dialect", list(SQL_SERVERS))
def test_tls_is_checked_preferred_or_refused_as_the_url_says(cleanup, dialect):
    server = cleanup.enter_context(SQL_SERVERS[dialect](tls=True, guarded=True))
    database = cleanup.enter_context(contextlib.closing(server.create_database()))
    url, authority = database.url, server.certificates.ca_file

    assert ask(f"{url}?sslmode=verify-full&sslrootcert={authority}", CIPHER[dialect])
    assert ask(f"{url}?sslmode=require", CIPHER[dialect])
    assert ask(url, CIPHER[dialect])
    assert not ask(f"{url}?sslmode=disable", CIPHER[dialect])
    with pytest.raises(SourceError, match="certificate verify failed"):
        ask(f"{url}?sslmode=verify-full", "SELECT 1")
    with pytest.raises(SourceError, match=r"the TLS file \S+ is missing"):
        ask(f"{url}?sslmode=verify-full&sslrootcert={authority}.old", "SELECT 1")


@pytest.mark.parametrize("dialect", list(SQL_SERVERS))
def test_a_socket(create_database, dialect):
    database = create_database(dialect)
    server = database.server
    socket = server.folder / ("mysql.sock" if dialect == "mysql" else f".s.PGSQL.{server.port}")

    url = f"{dialect}://{MONITOR_LOGIN}/{database.name}?unix_socket={socket}"
    assert ask(url, "SELECT COUNT(*) FROM jobs") == 0


def test_the_server_itself_ends_a_read_that_takes_too_long(create_database):
    database = create_database("mysql")
    database.insert("cache", [{"key": str(n), "value": "", "expiration": n} for n in range(200)])
    endless = "SELECT SUM(a.expiration * b.expiration * c.expiration * d.expiration * e.expiration)"
    endless += " FROM cache a, cache b, cache c, cache d, cache e"

    with pytest.raises(SourceError, match=r"(max_statement_time|execution time) exceeded"):
        ask(database.url, endless, deadline=1)
    with pytest.raises(SourceError, match="READ ONLY"):
        ask(database.url_for(USERNAME, PASSWORD), "DELETE FROM jobs")  # Even for a user who may.


def test_behind_a_pooler_a_schema_is_read_and_no_setting_reaches_the_app(
    create_database, cleanup, start_daemon
):
    database = create_database("pgsql")
    DatabaseQueues(database).ready()
    DatabaseQueues(database).failed()
    database.execute('ALTER SCHEMA public RENAME TO "My Shop"')
    pooled = cleanup.enter_context(PgBouncer(database)).database
    url = f"{pooled.url}?search_path=other,My%20Shop"
    grant("--database-url", url)
    before = pooled.execute(SETTINGS), pooled.execute("SELECT pg_backend_pid()")

    daemon = start_daemon("--database-url", url, "--interval", 0.5)

    daemon.wait_for_value("backlog_jobs", 1)
    assert len(fresh_scrape(daemon).find("source_up", source="failed_jobs")) == 1
    assert (pooled.execute(SETTINGS), pooled.execute("SELECT pg_backend_pid()")) == before
    assert pooled.execute("SELECT name FROM pg_prepared_statements") == []
    database.execute('DELETE FROM "My Shop".jobs')
    daemon.wait_for_value("backlog_jobs", 0)


def errors_by_source(daemon):
    return {source["source"]: source["error"] for source in daemon.status()["sources"]}


def test_jobs_are_not_read_while_the_server_is_a_replica(private_database, start_daemon):
    DatabaseQueues(private_database).reserved()
    daemon = start_daemon("--database-url", private_database.url, "--interval", 0.5)
    daemon.wait_for_value("jobs", 1, state="reserved")
    daemon.wait_for_value("source_up", 1, source="batches")

    with private_database.server.as_replica():
        daemon.wait_for(lambda: REPLICA in (errors_by_source(daemon)["queues"] or ""))
        assert not daemon.wait_for_value("source_up", 0, source="queues").find("jobs")
        daemon.wait_for_value("source_up", 1, source="failed_jobs")
        daemon.wait_for(lambda: "batches look stuck" in (errors_by_source(daemon)["batches"] or ""))
        with (
            contextlib.closing(
                DatabaseLocks(parse_database_url(private_database.url), "cache_locks")
            ) as locks,
            pytest.raises(SourceError, match="locks look orphaned"),
        ):
            locks.read()

    daemon.wait_for_value("jobs", 1, state="reserved")


def test_a_mysql_replica_is_an_outage_only_once_its_jobs_table_is_seen_in_use(create_database, start_daemon):
    database = create_database("mysql")
    queues = DatabaseQueues(database)
    queues.failed()

    with database.server.as_replica():
        daemon = start_daemon("--database-url", database.url, "--interval", 0.5)
        daemon.wait_for_value("failed_jobs", 1)
        daemon.wait_for(lambda: any(REPLICA in unseen["why"] for unseen in daemon.status()["unseen"]))
        daemon.wait_for(lambda: errors_by_source(daemon) == {"failed_jobs": None})

        queues.ready()
        daemon.wait_for_value("source_up", 0, source="queues")


def test_a_name_that_moves_to_another_mysql_primary_is_followed(create_database, cleanup):
    old, new = create_database("mysql", private=True), create_database("mysql", private=True)
    DatabaseQueues(new).reserved()
    for database in (old, new):
        grant("--database-url", database.url)
    name = old.server.folder / "primary.sock"
    name.symlink_to(old.server.folder / "mysql.sock")
    address = parse_database_url(f"mysql://{MONITOR_LOGIN}/{old.name}?unix_socket={name}")
    store = cleanup.enter_context(contextlib.closing(database_queues.DatabaseQueues(address, "jobs")))
    check = LeaseCheck(rows={QueueKey("", "default"): frozenset({1})})

    def leases_seen():
        readings = store.discover().leases, store.check_leases(check)
        listed = [sum(len(listing.leases) for _, listing in each.listings) for each in readings]
        return [*listed, sum(count.reserved for count in store.count(()).queues.values())]

    assert leases_seen() == [0, 0, 0]
    name.unlink()
    name.symlink_to(new.server.folder / "mysql.sock")
    with old.server.as_replica():
        assert leases_seen() == [1, 1, 1]
