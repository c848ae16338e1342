"""All readers of a SQL server share a few connections."""

import contextlib
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy
from sqlalchemy import text

from laravel_queue_exporter.clients.pool import configure_pools, connection_limit, pool_of
from laravel_queue_exporter.clients.sql.client import SqlClient
from laravel_queue_exporter.collectors.batches.readers import Batches
from laravel_queue_exporter.collectors.failed_jobs.readers.rows import FailedJobs
from laravel_queue_exporter.collectors.locks.readers.sql import DatabaseLocks
from laravel_queue_exporter.collectors.pauses.readers.sql import DatabaseCacheKeys
from laravel_queue_exporter.collectors.queues.drivers.database.driver import DatabaseQueues as DatabaseDriver
from laravel_queue_exporter.model.budgets import ServerBudget, server_key
from laravel_queue_exporter.model.errors import SourceError, UnreachableError
from laravel_queue_exporter.model.readings import LeaseCheck
from laravel_queue_exporter.model.settings import BatchesTable, FailedJobsTable
from laravel_queue_exporter.settings.addresses import parse_database_url
from tests.support.laravel.stored_queues import DatabaseQueues
from tests.support.servers.database import PASSWORD, USERNAME
from tests.support.servers.proxy import Proxy
from tests.support.servers.sql import SQL_SERVERS
from tests.support.system.waiting import DEADLINE_SECONDS, wait_for

SESSIONS = {
    "mysql": "SELECT COUNT(*) FROM information_schema.processlist WHERE user = :user",
    "pgsql": "SELECT COUNT(*) FROM pg_stat_activity WHERE usename = :user",
}
CURRENT = {"mysql": "SELECT DATABASE()", "pgsql": "SELECT current_database()"}


class Tenants:
    """Databases of the shared server, with a user of their own and a pool that no other test has used."""

    def __init__(self, dialect, create_database, closing):
        self.dialect, self._create_database, self._closing = dialect, create_database, closing
        self.first = create_database(dialect)
        self._admin = self.first.server.admin
        self.proxy = closing(Proxy(self.first.server))
        self.user = self.add_user()
        self.key = server_key(self.address())

    def add_database(self):
        return self._create_database(self.dialect).name

    def add_user(self, limit=None):
        user = f"u{uuid.uuid4().hex[:12]}"
        if self.dialect == "mysql":
            self._admin.execute(
                f"CREATE USER {user} IDENTIFIED BY 'secret' WITH MAX_USER_CONNECTIONS {limit or 0}"
            )
            self._admin.execute(f"GRANT SELECT ON *.* TO {user}")
        else:
            options = f"CONNECTION LIMIT {limit or -1} IN ROLE pg_read_all_data"
            self._admin.execute(f"CREATE ROLE {user} LOGIN PASSWORD 'secret' {options}")
        return user

    def address(self, name=None, user=None):
        name, user = name or self.first.name, user or self.user
        if self.dialect == "pgsql" and name in self.first.server.databases:
            self._admin.execute(f"GRANT CONNECT ON DATABASE {name} TO {user}")
        url = f"{self.dialect}://{user}:secret@{self.proxy.address}/{name}?sslmode=disable"
        return parse_database_url(url)

    def client(self, address=None, deadline=20):
        return self._closing(SqlClient(address or self.address(), "jobs", deadline))

    def allow(self, connections):
        configure_pools({self.key: ServerBudget(self.address(), 1, connections)})

    def sessions(self):
        return self._admin.execute(SESSIONS[self.dialect], user=self.user)[0][0]


@pytest.fixture(params=list(SQL_SERVERS))
def tenants(request, create_database, closing, cleanup):
    cleanup.callback(configure_pools, {})
    return Tenants(request.param, create_database, closing)


def ask(client, query="SELECT 1", **values):
    return client.read(lambda reads: reads.rows(text(query), **values))[0][0]


@contextlib.contextmanager
def held(*clients):
    """Each client is in the middle of a read."""
    reading, done = threading.Semaphore(0), threading.Event()

    def hold(_reads):
        reading.release()
        done.wait()

    with ThreadPoolExecutor(len(clients)) as threads:
        try:
            for client in clients:
                threads.submit(client.read, hold)
                assert reading.acquire(timeout=DEADLINE_SECONDS)
            yield
        finally:
            done.set()


def test_many_readers_stay_within_the_budget_and_each_reads_its_own_database(tenants):
    names = [tenants.first.name, *(tenants.add_database() for _ in range(3))]
    clients = [(name, tenants.client(tenants.address(name))) for name in names * 5]
    tenants.allow(3)

    def read(named_client):
        name, client = named_client
        assert ask(client, CURRENT[tenants.dialect]) == name
        return ask(client, SESSIONS[tenants.dialect], user=tenants.user)

    with ThreadPoolExecutor(len(clients)) as threads:
        assert max(threads.map(read, clients)) <= 3
    if tenants.dialect == "mysql":
        assert tenants.proxy.connections <= 3

    tenants.allow(1)
    assert connection_limit(tenants.key) == 1
    wait_for(lambda: tenants.sessions() == 1)
    configure_pools({})
    wait_for(lambda: tenants.sessions() == 0)


def test_a_full_pool_gives_a_clear_error_but_has_room_for_a_lease_check(tenants, closing):
    tenants.allow(3)

    with held(tenants.client(), tenants.client()):
        with pytest.raises(SourceError, match=r"no connection became free within 1s.* only 3 connections"):
            ask(tenants.client(deadline=1))
        assert closing(DatabaseDriver(tenants.address(), "jobs")).check_leases(LeaseCheck()).started


def test_a_quiet_app_holds_one_connection_and_none_between_long_intervals(tenants, skip_ahead):
    client = tenants.client()
    with held(client, tenants.client()):
        assert tenants.sessions() == 2

    for _ in range(4):
        skip_ahead(15)
        pool_of(tenants.key).sweep()
        ask(client)
    wait_for(lambda: tenants.sessions() == 1)
    assert tenants.proxy.connections == 2

    skip_ahead(60)
    pool_of(tenants.key).sweep()
    wait_for(lambda: tenants.sessions() == 0)


def test_connections_that_were_closed_while_idle_are_no_outage(tenants):
    with held(*(tenants.client() for _ in range(4))):
        pass
    tenants.proxy.drop_connections()

    assert ask(tenants.client()) == 1


def test_a_users_own_limit_is_learned_once_and_does_not_limit_other_users(tenants):
    limited = tenants.client(tenants.address(user=tenants.add_user(limit=25)))
    for _ in range(2):
        ask(limited)
        limited.close()
    assert connection_limit(tenants.key) == 2
    assert sum(b"max_connections" in each for each in tenants.proxy.sent) == 1

    with held(*(tenants.client() for _ in range(4))):
        assert connection_limit(tenants.key) >= 9


def test_one_tenants_mistake_does_not_affect_the_others(tenants, closing):
    good, crowded = tenants.client(), tenants.address(user=tenants.add_user(limit=1))
    url = tenants.first.engine.url.set(username=crowded.username, password="secret")
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    closing(engine.connect())
    ask(good)
    limit = connection_limit(tenants.key)

    for bad in (replace(tenants.address(), password="wrong"), tenants.address("missing"), crowded):
        with pytest.raises(SourceError) as raised:
            ask(tenants.client(bad))
        assert not isinstance(raised.value, UnreachableError)
        assert ask(good, CURRENT[tenants.dialect]) == tenants.first.name
    assert connection_limit(tenants.key) == limit


def test_an_idle_poll_is_the_begin_statement_and_one_query(tenants, closing):
    address = tenants.address()
    DatabaseQueues(tenants.first).failed()
    failed_jobs = closing(FailedJobs(FailedJobsTable(address=address, table="failed_jobs")))
    cache = closing(DatabaseCacheKeys(address, "cache"))
    cursor = failed_jobs.read(None).cursor
    polls = [
        lambda: (failed_jobs.read(cursor), failed_jobs.read_stats()),
        closing(Batches(BatchesTable(address=address, table="job_batches"))).read,
        closing(DatabaseLocks(address, "cache_locks")).read,
        lambda: cache.read([], fast=False),
    ]

    for poll in polls:
        poll()
        tenants.proxy.sent.clear()
        poll()
        assert len([each for each in tenants.proxy.sent if b"ROLLBACK" not in each]) == 2


def test_the_deadline_holds_for_a_whole_group_while_its_rows_trickle_in(tenants):
    def read(reads):
        tenants.proxy.trickle = True
        return reads.rows(text("SELECT REPEAT('x', 100000)"))

    with pytest.raises(SourceError, match="no answer within 1s") as raised:
        tenants.client(deadline=1).read(read)

    tenants.proxy.trickle = False
    assert not isinstance(raised.value, UnreachableError)
    assert ask(tenants.client()) == 1


@pytest.mark.parametrize("dialect", list(SQL_SERVERS))
def test_a_small_server_that_fills_up_and_then_freezes(dialect, cleanup, closing, skip_ahead):
    server = cleanup.enter_context(SQL_SERVERS[dialect]("--max_connections=43"))
    address = parse_database_url(server.admin.url_for(USERNAME, PASSWORD))
    key, clients = server_key(address), [closing(SqlClient(address, "jobs", 20)) for _ in range(3)]
    with held(*clients):
        assert connection_limit(key) == 4

    app = sqlalchemy.create_engine(server.admin.engine.url, poolclass=sqlalchemy.NullPool)
    with contextlib.ExitStack() as taken:
        with contextlib.suppress(sqlalchemy.exc.OperationalError):
            while True:
                taken.enter_context(app.connect())
        skip_ahead(61)
        ask(clients[0])
        assert connection_limit(key) == 1
        wait_for(lambda: _connects(app, taken))
        wait_for(lambda: _connects(app, taken))

        clients[0].close()
        wait_for(lambda: _connects(app, taken))
        with pytest.raises(SourceError, match=r"(?i)too many"):
            ask(clients[0])
    skip_ahead(61)
    assert connection_limit(key) == 2

    impatient = closing(SqlClient(address, "jobs", 1))
    wait_for(lambda: _answers(impatient))
    with server.frozen():
        # With a wait of its own, the second client would name its own deadline.
        for client in (impatient, clients[0]):
            with pytest.raises(UnreachableError, match="no answer within 1s"):
                ask(client)
    skip_ahead(2)
    assert ask(clients[0]) == 1


def _connects(engine, taken):
    with contextlib.suppress(sqlalchemy.exc.OperationalError):
        return taken.enter_context(engine.connect())


def _answers(client):
    with contextlib.suppress(SourceError):
        return ask(client)


@pytest.mark.parametrize("dialect", list(SQL_SERVERS))
def test_a_server_that_refuses_connections_is_unreachable(dialect, closed_port, closing):
    address = parse_database_url(f"{dialect}://monitor@127.0.0.1:{closed_port}/shop")

    with pytest.raises(UnreachableError, match="Connection refused"):
        ask(closing(SqlClient(address, "jobs", 5)))
