"""A private PgBouncer."""

import os
import shutil

import sqlalchemy

from tests.support.database import PASSWORD, USERNAME, Database
from tests.support.programs import find_program
from tests.support.server import Server


class PgBouncer(Server):
    """Pools by transaction on one connection, so every client gets what the last one left.

    `database` is the given one, reached through it.
    """

    def __init__(self, database):
        super().__init__()
        self._target = database.server
        self.database = Database("pgsql", database.name, self)

    def close(self):
        self.database.close()
        super().close()

    def _prepare(self):
        (self.folder / "users.txt").write_text(f'"{USERNAME}" "{PASSWORD}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={self._target.host} port={self._target.port}\n"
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
        try:
            return self.database.execute("SELECT 1")
        except sqlalchemy.exc.DBAPIError:
            return False
