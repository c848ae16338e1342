"""One SQL database, on any of the three dialects."""

import re

import sqlalchemy

from tests.support.servers.least_privilege import MONITOR_PASSWORD, MONITOR_USER
from tests.support.system.programs import CHECKOUT

DIALECTS = ("mysql", "pgsql", "sqlite")
USERNAME = "laravel"
PASSWORD = "test-database-password"

_DRIVERS = {"mysql": "mysql+pymysql", "pgsql": "postgresql+psycopg", "sqlite": "sqlite"}
_NEWEST_SCHEMA = {"mysql": "laravel-8", "pgsql": "laravel-13", "sqlite": "laravel-13"}


class Database:
    """`url` is the exporter's, in Laravel's format. `execute` logs in as `user`.

    For SQLite, `name` is the file's path and `server` is None.
    """

    def __init__(self, dialect, name, server=None, user=(USERNAME, PASSWORD)):
        self.dialect, self.name, self.server = dialect, str(name), server
        self.url = self.url_for(*((MONITOR_USER, MONITOR_PASSWORD) if server and server.guard else user))
        self.engine = sqlalchemy.create_engine(
            self.url_for(*user).replace(dialect, _DRIVERS[dialect], 1),
            pool_pre_ping=True,
            connect_args={"timeout": 30} if dialect == "sqlite" else {},
        )

    def url_for(self, username, password):
        if self.server is None:
            return f"sqlite:///{self.name}"
        return f"{self.dialect}://{username}:{password}@{self.server.address}/{self.name}"

    def execute(self, statement, **values):
        """Run and commit one statement, with `:name` placeholders. Returns its rows, if any."""
        with self.engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            result = connection.execute(sqlalchemy.text(statement), values)
            return result.all() if result.returns_rows else []

    def count(self, table):
        return self.execute(f"SELECT COUNT(*) FROM {table}")[0][0]

    def insert(self, table, rows):
        """Insert dicts that have the same keys, in one transaction."""
        if rows:
            target = sqlalchemy.table(table, *map(sqlalchemy.column, rows[0]))
            with self.engine.begin() as connection:
                connection.execute(target.insert(), rows)

    def schema(self, laravel=None):
        """The statements that make the queue and cache tables as Laravel's migrations do."""
        folder = CHECKOUT / "tests/captures" / (laravel or _NEWEST_SCHEMA[self.dialect]) / self.dialect
        # MariaDB's dump carries the captured table's next id.
        schema = re.sub(r" AUTO_INCREMENT=\d+", "", (folder / "schema.sql").read_text())
        return list(filter(str.strip, schema.split(";")))

    def create_tables(self, laravel=None):
        """Replace the queue and cache tables with those that Laravel's migrations make."""
        self.drop_tables()
        with self.engine.begin() as connection:
            for statement in self.schema(laravel):
                connection.exec_driver_sql(statement)

    def drop_tables(self):
        for table in ("jobs", "failed_jobs", "job_batches", "cache", "cache_locks"):
            self.execute(f"DROP TABLE IF EXISTS {table}")

    def close(self):
        self.engine.dispose()
