"""The monitoring user of an SQL server, whose every statement the server logs."""

import fnmatch
import re
from abc import abstractmethod

import sqlalchemy

from tests.support.servers.least_privilege import Guard

_READING = re.compile(
    r"(?i)\s*(;$|(SELECT|SHOW|DESCRIBE|SET(?! GLOBAL)|BEGIN|START|ROLLBACK|COMMIT|SAVEPOINT|RELEASE)\b)"
)
_LOCKING = re.compile(
    r"(?i)\bFOR\s+(NO\s+KEY\s+|KEY\s+)?(UPDATE|SHARE)\b|SHARE\s+MODE|_lock\w*\s*\(|\bINTO\b"
)
_NO_SUCH_TABLE = re.compile(r"(?i)(table|relation|schema) .+ does(n't| not) exist")


class SqlGuard(Guard):
    """It outlives a test where its server does, so it is checked after each."""

    def __init__(self, server):
        super().__init__(server)
        self._checked_bytes = 0

    def offences(self):
        with self._log_path.open("rb") as log:
            log.seek(self._checked_bytes)
            text = log.read()
        self._checked_bytes += len(text)
        statements = set(self._statements(text.decode(errors="replace")))
        return sorted(each for each in statements if not _READING.match(each) or _LOCKING.search(each))

    def _replace(self, database, old, new):
        for each in self._databases_for(database) if self.server.process.running else ():
            self._replace_in(each, self._for_each_user(old), self._for_each_user(new))

    def _databases_for(self, name):
        """`name` can be a pattern of tenants, whose statements are safe to run in any database."""
        admin, databases = self.server.admin, self.server.databases
        if name in databases:
            return [databases[name]]
        matches = [databases[each] for each in fnmatch.filter(databases, name)]
        return [admin, *matches] if name == admin.name or {"*", "?"} & set(name) else []

    def _replace_in(self, database, old, new):
        taken_back = (re.sub(r"^GRANT (.*) TO ", r"REVOKE \1 FROM ", statement) for statement in old)
        with database.engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT", no_parameters=True)
            for statement in taken_back if old != new else ():
                _run(connection, statement, unless=re.compile(f"{_NO_SUCH_TABLE.pattern}|no such grant"))
            for statement in new:
                # Its comments say to leave out the tables that the app lacks.
                _run(connection, statement, unless=_NO_SUCH_TABLE)

    @abstractmethod
    def close_database(self, database):
        """Takes away what every user may do in a new database."""

    @property
    @abstractmethod
    def _log_path(self): ...

    @abstractmethod
    def _statements(self, log): ...


class MySqlGuard(SqlGuard):
    def __init__(self, server):
        super().__init__(server)
        self.names.add(str(server.folder / "mysql.sock"))
        self.options = ["--general-log", f"--general-log-file={self._log_path}"]
        self._users = {}

    def _create_user(self, user, password):
        for host in ("%", "localhost"):
            self.server.admin.execute(f"CREATE USER '{user}'@'{host}' IDENTIFIED BY '{password}'")

    def close_database(self, database):
        """MySQL allows nothing by default."""

    @property
    def _log_path(self):
        return self.server.folder / "general.log"

    def _statements(self, log):
        _, *fields = re.split(r"(?m)^[^\t\n]*\t+ *(\d+) ([A-Z][\w ]*)\t", log)
        for thread, command, text in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
            if command == "Connect":
                self._users[thread] = text.partition("@")[0]
            elif command in {"Query", "Prepare", "Execute"} and self._users.get(thread) in self.passwords:
                yield text.strip()


class PostgresGuard(SqlGuard):
    options = ("-c", "log_line_prefix=<%u> ")

    def __init__(self, server):
        super().__init__(server)
        self.names |= {str(server.folder), str(server.folder / f".s.PGSQL.{server.port}")}

    def _create_user(self, user, password):
        self.server.admin.execute(f"CREATE ROLE {user} LOGIN PASSWORD '{password}'")
        self.server.admin.execute(f"ALTER ROLE {user} SET log_statement = 'all'")

    def close_database(self, database):
        database.execute(f"REVOKE ALL ON DATABASE {database.name} FROM PUBLIC")
        database.execute("REVOKE ALL ON SCHEMA public FROM PUBLIC")

    @property
    def _log_path(self):
        return self.server.folder / "server.log"

    def _statements(self, log):
        """Includes permission errors, which then fail the check as statements that do not read."""
        users = "|".join(self.passwords)
        line = rf"(?m)^<(?:{users})> (?:LOG:  (?:statement|execute [^:]*): |ERROR:  (?=permission))"
        return re.findall(line + r"(.*(?:\n\t.*)*)", log)


def _run(connection, statement, unless):
    try:
        connection.exec_driver_sql(statement)
    except sqlalchemy.exc.DBAPIError as error:
        if not unless.search(error.orig.args[-1]):
            raise
