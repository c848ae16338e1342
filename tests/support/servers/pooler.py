"""A private PgBouncer."""

import os
import shutil

from tests.support.servers.database import Database
from tests.support.servers.least_privilege import MONITOR_PASSWORD, MONITOR_USER
from tests.support.servers.server import Server
from tests.support.system.programs import find_program


class PgBouncer(Server):
    """Pools by transaction on one connection, so every client gets what the last one left.

    `database` is the given one, reached through it as the monitoring user: each user has a pool.
    `alias` is a second name for it, which only the pooler knows.
    """

    def __init__(self, database, alias="pool"):
        super().__init__()
        self._target = database.server
        self._alias = f"{alias} = host={self._target.host} port={self._target.port} dbname={database.name}"
        self.database = Database("pgsql", database.name, self, (MONITOR_USER, MONITOR_PASSWORD))
        self._target.guard.names.add(self.address)

    def close(self):
        self._target.guard.names.remove(self.address)
        self.database.close()
        super().close()

    def _prepare(self):
        (self.folder / "users.txt").write_text(f'"{MONITOR_USER}" "{MONITOR_PASSWORD}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n{self._alias}\n* = host={self._target.host} port={self._target.port}\n"
            f"[pgbouncer]\nlisten_addr = {self.host}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users.txt\npool_mode = transaction\n"
            "default_pool_size = 1\n"
        )
        if os.geteuid() == 0:  # It refuses to run as root.
            self._run_as = {"user": "postgres", "group": "postgres", "extra_groups": []}
            shutil.chown(self.folder, "postgres", "postgres")

    def _command(self):
        return [find_program("pgbouncer"), "pgbouncer.ini"]

    def _answers(self):
        return "listening on" in self.process.log
