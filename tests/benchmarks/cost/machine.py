"""What the figures were measured on."""

import os
import platform

from laravel_queue_exporter import __version__
from tests.benchmarks.cost.meters import proc_field
from tests.benchmarks.cost.peers import REDIS_EXPORTER, SQL_EXPORTER
from tests.support.system.programs import run_program

_PACKAGES = (
    REDIS_EXPORTER,
    SQL_EXPORTER,
    "redis-server",
    "mariadb-server",
    "postgresql",
    "php-laravel-framework",
)


def describe_machine():
    memory = int(proc_field("meminfo", "MemTotal").split()[0]) / 2**20
    packages = run_program("dpkg-query", "--show", "--showformat=${Package} ${Version}\\n", *_PACKAGES)
    processor = proc_field("cpuinfo", "model name")
    return {
        "Hardware": f"{os.cpu_count()} cores of {processor}, {memory:.0f} GiB, loopback",
        "Load average at the start": f"{os.getloadavg()[0]:.2f}",
        "Ours": f"version {__version__} on Python {platform.python_version()}, default settings",
        "Peers and servers": ", ".join(packages.splitlines()),
    }
