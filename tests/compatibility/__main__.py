"""Runs the tests of the stores against servers that Debian lacks, from conda-forge. It needs micromamba.

Usage: python -m tests.compatibility FOLDER [valkey] [redis] [redis6] [mysql]
The servers are installed in FOLDER.
"""

import subprocess
import sys
from pathlib import Path

from tests.support.system.programs import CHECKOUT, run_program

# Selected by name: outside test_sql.py, a test of SQL says "a_database", and "mysql" if it runs there.
_REDIS_TESTS = (
    ("clients", "collectors/queues/drivers/test_redis.py", "collectors/redis_server"),
    "not (test_sql or a_database)",
)
# The tests' clusters need options that came with Redis 7.
_REDIS_6_TESTS = _REDIS_TESTS[0], f"{_REDIS_TESTS[1]} and not cluster"
_MYSQL_TESTS = ("clients", "collectors/queues/drivers/test_database.py"), "mysql or the_server_itself"
# Each server's package, its program and its tests.
_SERVERS = {
    "valkey": ("valkey-server", "valkey-server", _REDIS_TESTS),
    "redis": ("redis-server>=8", "redis-server", _REDIS_TESTS),
    "redis6": ("redis-server<7", "redis-server", _REDIS_6_TESTS),
    "mysql": ("mysql-server", "mysqld", _MYSQL_TESTS),
}


def passes(name, folder):
    package, program, (files, selection) = _SERVERS[name]
    server = folder / name / "bin" / program
    if not server.exists():
        create = ("create", "--yes", "--prefix", folder / name, "--channel", "conda-forge", package)
        run_program("micromamba", *create, timeout=900)
    sys.stderr.write(run_program(server, "--version"))
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--numprocesses=3",
        "-p",
        "tests.compatibility.servers",
        f"--server={server}",
    ]
    paths = [f"tests/integration/{file}" for file in files]
    return subprocess.run([*pytest, "-k", selection, *paths], cwd=CHECKOUT, check=False).returncode == 0


if __name__ == "__main__":
    results = [passes(name, Path(sys.argv[1]).resolve()) for name in sys.argv[2:] or _SERVERS]
    sys.exit(not all(results))
