"""SQL servers that hold tenant databases, and say what each user did.

Connection limits are the stock ones. Apps and monitors log in as plain users, since both servers keep
spare connections for an administrator.
"""

import contextlib
import re
from collections import Counter

import psycopg
import pymysql
import sqlalchemy

from tests.support.servers.database import PASSWORD, USERNAME, Database
from tests.support.servers.sql import MariaDbServer, PostgresServer

APP_USER = "app"
MONITORS = ("monitor1", "monitor2")
CONNECT = "Connect"


class _Tenants:
    def __enter__(self):
        super().__enter__()
        with contextlib.ExitStack() as stack:
            stack.push(self)
            self._set_up()
            stack.pop_all()
        return self

    def add_tenants(self, count):
        names = [f"tenant_{number:03}" for number in range(count)]
        for name in names:
            self.add_tenant(name)
        return names

    def url(self, user, tenant=""):
        return f"{self.dialect}://{user}:{PASSWORD}@{self.address}/{tenant}".removesuffix("/")

    def application(self, user, retry_after, tenant=""):
        """Its entry in a config file."""
        url = self.url(user, tenant)
        return {
            "connections": {"database": {"driver": "database", "url": url, "retry_after": retry_after}},
            "failed_jobs": {"url": url},
            "batches": {"url": url},
        }

    @contextlib.contextmanager
    def connection_counter(self):
        """Gives a function that counts connections by user. It stays connected, for when none are left."""
        with self.connect(self.system_database) as connection, connection.cursor() as cursor:

            def count():
                cursor.execute(self._CONNECTIONS)
                return Counter(dict(cursor.fetchall()))

            yield count

    def log_position(self):
        return self._statement_log.stat().st_size

    def statements(self, user, start, end):
        """What `user` sent between two log positions, by its first word. A login counts as `CONNECT`."""
        entries = self._entries(self._statement_log.read_bytes()[:end].decode("latin-1"))
        return Counter(name for position, sender, name in entries if position >= start and sender == user)


class MariaDbTenants(_Tenants, MariaDbServer):
    title = "MariaDB"
    _CONNECTIONS = "SELECT user, COUNT(*) FROM information_schema.processlist GROUP BY user"

    def __init__(self):
        # These two make thousands of tables in seconds.
        super().__init__("--debug-no-sync", "--innodb-file-per-table=0")
        self._statement_log = self.folder / "general.log"

    def connect(self, database):
        login = {"user": USERNAME, "password": PASSWORD, "ssl_disabled": True}
        return pymysql.connect(host=self.host, port=self.port, database=database, autocommit=True, **login)

    def switch(self, connection, database):
        connection.select_db(database)
        return connection

    def add_tenant(self, name):
        self.admin.execute(f"CREATE DATABASE {name}")
        for statement in self.admin.schema():
            self.admin.execute(statement.replace("CREATE TABLE ", f"CREATE TABLE {name}."))

    def drop_tenant(self, name):
        """Returns whether it had to be forced."""
        self.admin.execute(f"DROP DATABASE {name}")
        return False

    def _set_up(self):
        for user, rights in {APP_USER: "SELECT, INSERT", **dict.fromkeys(MONITORS, "SELECT")}.items():
            self.admin.execute(f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}'")
            self.admin.execute(rf"GRANT {rights} ON `tenant\_%`.* TO {user}")
        self.admin.execute(f"SET GLOBAL general_log_file = '{self._statement_log}', GLOBAL general_log = ON")

    def _entries(self, log):
        users = {}
        for entry in re.finditer(r"(?m)^[^\t\n]*\t+ *(\d+) ([A-Z][\w ]*)\t(?:\n? +|\()*(\w*)", log):
            thread, command, word = entry.groups()
            if command == CONNECT:
                users.setdefault(thread, word)
            if command != "Quit":
                yield entry.start(), users.get(thread), word.upper() if command == "Query" else command


class PostgresTenants(_Tenants, PostgresServer):
    title = "PostgreSQL"
    _CONNECTIONS = "SELECT usename, COUNT(*) FROM pg_stat_activity GROUP BY usename"

    def __init__(self):
        super().__init__("-c", "log_line_prefix=<%u> ", "-c", "log_connections=on")
        self._statement_log = self.folder / "server.log"

    def connect(self, database):
        login = {"user": USERNAME, "password": PASSWORD}
        return psycopg.connect(host=self.host, port=self.port, dbname=database, autocommit=True, **login)

    def switch(self, connection, database):
        if connection.info.dbname == database:
            return connection
        connection.close()
        return self.connect(database)

    def add_tenant(self, name):
        self.admin.execute(f"CREATE DATABASE {name} TEMPLATE migrated")

    def drop_tenant(self, name):
        """Returns whether it had to be forced: PostgreSQL refuses while anybody stays connected."""
        try:
            self.admin.execute(f"DROP DATABASE {name}")
        except sqlalchemy.exc.OperationalError:
            self.admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
            return True
        return False

    def _set_up(self):
        self.admin.execute("CREATE DATABASE migrated IS_TEMPLATE true")
        with contextlib.closing(Database(self.dialect, "migrated", self)) as template:
            template.create_tables()
        for user in (APP_USER, *MONITORS):
            self.admin.execute(f"CREATE ROLE {user} LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
        self.admin.execute(f"GRANT pg_write_all_data TO {APP_USER}")
        for user in MONITORS:
            self.admin.execute(f"ALTER ROLE {user} SET log_statement = 'all'")

    def _entries(self, log):
        pattern = r"(?m)^<(\w+)> LOG:  (?:connection authorized|(?:statement|execute [^:]*): [\s(]*(\w+|;|))"
        for entry in re.finditer(pattern, log):
            user, word = entry.groups()
            yield entry.start(), user, CONNECT if word is None else word.upper()


TENANT_SERVERS = {"mysql": MariaDbTenants, "pgsql": PostgresTenants}
