"""Tenants on a real server, as databases or as schemas, made and dropped as a tenancy package does."""

import itertools

from tests.support.servers.database import Database
from tests.support.servers.least_privilege import MONITOR_LOGIN

LAYOUTS = (("mysql", "databases"), ("pgsql", "databases"), ("pgsql", "schemas"))
_numbers = itertools.count(1)


class Tenants:
    """`central` is the app's own database. The names that match start with `prefix`."""

    def __init__(self, central, kind):
        self.central, self.kind, self.server = central, kind, central.server
        self.prefix = f"tenant{next(_numbers)}_"
        self.pattern = f"{self.prefix}*"
        self.url = f"{central.dialect}://{MONITOR_LOGIN}{self.server.address}"
        self.url += f"/{central.name}" if kind == "schemas" else ""
        self._databases = {}

    def create(self, name):
        """It has no tables."""
        if self.kind == "schemas":
            self._run(self.central, f"CREATE SCHEMA {self._quoted(name)}")
            self._databases[name] = self.central
        else:
            self._run(self.server.admin, f"CREATE DATABASE {self._quoted(name)}")
            database = Database(self.central.dialect, name, self.server)
            self._databases[name] = self.server.databases[name] = database

    def migrate(self, name, last_step=""):
        """The tables and the step come at one moment, so that the exporter is never refused in between."""
        with self._databases[name].engine.begin() as connection:
            connection.execution_options(no_parameters=True)
            if self.kind == "schemas":
                connection.exec_driver_sql(f"SET LOCAL search_path TO {self._quoted(name)}")
            for statement in filter(None, (*self.central.schema(), last_step)):
                connection.exec_driver_sql(statement.replace("public.", ""))

    def add(self, name):
        self.create(name)
        self.migrate(name)

    def dispatch(self, name):
        table = f"{self._quoted(name)}.jobs" if self.kind == "schemas" else "jobs"
        columns = "queue, payload, attempts, available_at, created_at"
        self._run(self._databases[name], f"INSERT INTO {table} ({columns}) VALUES ('mail', '{{}}', 0, 1, 1)")

    def drop(self, name):
        database = self._databases.pop(name)
        if self.kind == "schemas":
            self._run(database, f"DROP SCHEMA {self._quoted(name)} CASCADE")
            return
        self.server.databases.pop(name).close()
        self._run(self.server.admin, f"DROP DATABASE {self._quoted(name)}")

    def close(self):
        for database in self._databases.values():
            database.close()

    def _quoted(self, name):
        mark = "`" if self.central.dialect == "mysql" else '"'
        return f"{mark}{name.replace(mark, mark * 2)}{mark}"

    @staticmethod
    def _run(database, statement):
        with database.engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT", no_parameters=True)
            connection.exec_driver_sql(statement)
