"""Every part, by name."""

from functools import partial

from tests.benchmarks.cost import (
    applications,
    commands,
    database_load,
    discovery,
    footprint,
    redis_load,
    scrape,
    workers,
)
from tests.benchmarks.cost.stages import alone, side_by_side

_mariadb = partial(database_load.measure, dialect="mysql", target=0.2)

# These read CPU counters or wait, so they can share the machine.
COUNTED = {
    "redis": redis_load.measure,
    "discovery": partial(discovery.measure, keys=1_000_000, target=300),
    "discovery-small": partial(discovery.measure, keys=50_000, target=15),
    "mariadb": partial(_mariadb, name="MariaDB, large pool"),
    "mariadb-default": partial(_mariadb, name="MariaDB, default pool", default_pool=True),
    "postgres": partial(database_load.measure, name="PostgreSQL", dialect="pgsql", target=0.5),
    "footprint": footprint.measure,
}
# These time something, or keep a core busy.
TIMED = {
    "workers-redis": workers.on_redis,
    "workers-mariadb": workers.on_mariadb,
    "scrape": scrape.measure,
    "commands": commands.measure,
    "applications": applications.measure,
}
PARTS = (*COUNTED, *TIMED)


def measure(run, names):
    """Yields (name, rows) as each part ends."""
    counted = {name: part for name, part in COUNTED.items() if name in names}
    # Above the usual size there is memory and disk for only one at a time.
    groups = [counted] if run.scale <= 1 else [{name: part} for name, part in counted.items()]
    for group in filter(None, groups):
        yield from side_by_side(run, group).items()
    for name, part in TIMED.items():
        if name in names:
            yield name, alone(run, name, part)
