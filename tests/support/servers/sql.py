"""Private MariaDB and PostgreSQL servers."""

import contextlib
import itertools
import os
import shutil
import signal

import sqlalchemy

from tests.support.servers.certificates import create_certificates
from tests.support.servers.database import PASSWORD, USERNAME, Database
from tests.support.servers.least_privilege import MONITOR_USER
from tests.support.servers.server import Server
from tests.support.servers.sql_guards import MySqlGuard, PostgresGuard
from tests.support.system.programs import find_program, run_program

_IS_ROOT = os.geteuid() == 0


class SqlServer(Server):
    """Has one user, who may do anything. `args` go to the server program.

    With `tls` it offers TLS, and `certificates` has the files.
    With `guarded` it also has the monitoring user, who is in each database's `url`.
    """

    dialect: str
    system_database: str
    guard_class: type

    def __init__(self, *args, tls=False, guarded=False):
        super().__init__()
        self.certificates = create_certificates(self.folder) if tls else None
        self.guard = self.guard_class(self) if guarded else None
        self.args = (*(self.guard.options if guarded else ()), *args)
        self.databases = {}
        self.admin = Database(self.dialect, self.system_database, self)
        self._numbers = itertools.count(1)

    def create_database(self):
        """A new database with Laravel's tables."""
        name = f"shop{next(self._numbers)}"
        self.admin.execute(f"CREATE DATABASE {name}")
        database = self.databases[name] = Database(self.dialect, name, self)
        database.create_tables()
        if self.guard:
            self.guard.close_database(database)
        return database

    def close(self):
        self.admin.close()
        super().close()

    def _answers(self):
        try:
            return self.admin.execute("SELECT 1")
        except sqlalchemy.exc.DBAPIError:
            return False


class MariaDbServer(SqlServer):
    dialect = "mysql"
    system_database = "mysql"
    program = "mariadbd"
    guard_class = MySqlGuard

    @contextlib.contextmanager
    def as_replica(self):
        """Connections stay open, as in a switchover."""
        self.admin.execute("SET GLOBAL read_only = ON")
        try:
            yield
        finally:
            self.admin.execute("SET GLOBAL read_only = OFF")

    def demand_client_certificates(self):
        """Applies to the monitoring user, over TCP."""
        self.admin.execute(f"ALTER USER '{MONITOR_USER}'@'%' REQUIRE X509")

    def _options(self):
        return [
            "--no-defaults",
            f"--datadir={self.folder / 'data'}",
            # Servers that share a folder for temporary tables delete each other's.
            f"--tmpdir={self.folder}",
            "--innodb-log-file-size=8M",
            "--innodb-flush-log-at-trx-commit=2",
            "--skip-name-resolve",
            *(["--user=root"] if _IS_ROOT else []),
        ]

    def _prepare(self):
        run_program("mariadb-install-db", *self._options(), "--skip-test-db")
        (self.folder / "init.sql").write_text(
            f"GRANT ALL ON *.* TO '{USERNAME}'@'%' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n"
        )

    def _command(self):
        tls = self.certificates
        return [
            find_program(self.program),
            *self._options(),
            f"--bind-address={self.host}",
            f"--port={self.port}",
            f"--socket={self.folder / 'mysql.sock'}",
            f"--init-file={self.folder / 'init.sql'}",
            "--character-set-server=utf8mb4",
            *(
                [f"--ssl-ca={tls.ca_file}", f"--ssl-cert={tls.cert_file}", f"--ssl-key={tls.key_file}"]
                if tls
                else []
            ),
            *self.args,
        ]


class PostgresServer(SqlServer):
    dialect = "pgsql"
    system_database = "postgres"
    guard_class = PostgresGuard
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave.

    def close(self):
        if self.process and self.process.running:
            # SIGKILL would leave its shared memory behind.
            self.thaw()
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
        super().close()

    @contextlib.contextmanager
    def as_replica(self):
        """Restarts the server as a standby that has no primary."""
        (self.folder / "data/standby.signal").touch()
        self.restart()
        try:
            yield
        finally:
            self.admin.execute("SELECT pg_promote()")

    def demand_client_certificates(self):
        """Applies to every user but the administrator, over TCP."""
        self.admin.execute(f"ALTER SYSTEM SET ssl_ca_file = '{self.certificates.ca_file}'")
        (self.folder / "data/pg_hba.conf").write_text(
            "local all all scram-sha-256\n"
            f"host all {USERNAME} all scram-sha-256\n"
            "hostssl all all all scram-sha-256 clientcert=verify-ca\n"
        )
        self.restart()

    def _prepare(self):
        (self.folder / "password").write_text(PASSWORD)
        if _IS_ROOT:  # PostgreSQL refuses to run as root.
            self._run_as = {"user": "postgres", "group": "postgres", "extra_groups": []}
            for path in (self.folder, *self.folder.iterdir()):
                shutil.chown(path, "postgres", "postgres")
        run_program(
            *("initdb", "--pgdata=data", "--no-sync", "--encoding=UTF8", "--locale=C"),
            *(f"--username={USERNAME}", "--pwfile=password", "--auth=scram-sha-256"),
            cwd=self.folder,
            **self._run_as,
        )

    def _command(self):
        tls = self.certificates
        return [
            find_program("postgres"),
            *("-D", self.folder / "data", "-h", self.host, "-p", self.port, "-k", self.folder),
            *("-c", "fsync=off", "-c", "shared_buffers=32MB", "-c", "dynamic_shared_memory_type=mmap"),
            *(
                ["--ssl=on", f"--ssl-cert-file={tls.cert_file}", f"--ssl-key-file={tls.key_file}"]
                if tls
                else []
            ),
            *self.args,
        ]


SQL_SERVERS = {"mysql": MariaDbServer, "pgsql": PostgresServer}


def create_sqlite_database(folder):
    """A new SQLite file with Laravel's tables."""
    database = Database("sqlite", folder / "shop.sqlite")
    database.create_tables()
    return database
