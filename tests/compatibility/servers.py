"""A pytest plugin that puts another server in place of Debian's Redis or MariaDB."""

from pathlib import Path

from tests.support.servers.database import PASSWORD, USERNAME
from tests.support.servers.redis import RedisServer
from tests.support.servers.sql import SQL_SERVERS, MariaDbServer
from tests.support.system.programs import run_program


class MySqlServer(MariaDbServer):
    """Oracle's, with its defaults: caching_sha2_password and ONLY_FULL_GROUP_BY."""

    def _options(self):
        shared = [option for option in super()._options() if "log-file-size" not in option]
        return [*shared, "--mysqlx=OFF", "--skip-log-bin", "--innodb-redo-log-capacity=8M"]

    def _prepare(self):
        run_program(self.program, *self._options(), "--initialize-insecure")
        (self.folder / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS '{USERNAME}'@'%' IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT ALL ON *.* TO '{USERNAME}'@'%' WITH GRANT OPTION;\n"
        )


def pytest_addoption(parser):
    parser.addoption("--server", help="The path of redis-server, valkey-server or mysqld.")


def pytest_configure(config):
    program = config.getoption("server")
    if Path(program).name == "mysqld":
        MySqlServer.program = program
        SQL_SERVERS["mysql"] = MySqlServer
    else:
        RedisServer.program = program
