"""The simulated app as a whole: its storage, its threads, and the settings that watch it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from laravel_queue_exporter.demo import scenario
from laravel_queue_exporter.demo.database import Database
from laravel_queue_exporter.demo.failed_jobs import FailedJobs
from laravel_queue_exporter.demo.simulation import simulation
from laravel_queue_exporter.demo.sqlite_store import SqliteStore
from laravel_queue_exporter.demo.store import QueueDriver
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.settings import Application, Connection, FailedJobsTable, Origin, Settings

_REDIS_PREFIX = "demo-database-"
_QUEUES = tuple(sorted({job_class.queue for job_class in scenario.SCHEDULE}))


@contextmanager
def simulated_app(*, on_redis: bool) -> Iterator[Settings]:
    """Runs the app in a temporary folder, and leaves nothing behind."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="laravel-queue-demo-")))
        database = stack.enter_context(closing(Database(folder / "database.sqlite")))
        file = SqlAddress(dialect="sqlite", database=str(database.path))
        store: QueueDriver
        if on_redis:
            store, connection = stack.enter_context(_redis_queue(folder))
        else:
            store = SqliteStore(database, scenario.RETRY_AFTER)
            connection = Connection(name="database", address=file, timers=scenario.TIMERS, queues=_QUEUES)
        stack.enter_context(simulation(store, FailedJobs(database, connection.name)))
        yield _settings(connection, file)


@contextmanager
def _redis_queue(folder: Path) -> Iterator[tuple[QueueDriver, Connection]]:
    from laravel_queue_exporter.demo.redis_server import private_redis
    from laravel_queue_exporter.demo.redis_store import RedisStore

    with private_redis(folder) as (address, client):
        yield (
            RedisStore(client, _REDIS_PREFIX, scenario.RETRY_AFTER),
            Connection(
                name="redis", address=address, timers=scenario.TIMERS, queues=_QUEUES, prefix=_REDIS_PREFIX
            ),
        )


def _settings(connection: Connection, file: SqlAddress) -> Settings:
    shown = {
        "database": file.database,
        "retry_after": f"{scenario.TIMERS.retry_after}s",
        "worker_timeout": f"{scenario.TIMERS.worker_timeout}s",
        "worker_tries": f"{scenario.TIMERS.worker_tries}",
    }
    application = Application(
        name="demo", connections=(connection,), failed_jobs=FailedJobsTable(address=file)
    )
    return Settings(
        applications=(application,),
        interval=1,
        origins=tuple(Origin(name, value, "set by the demo") for name, value in shown.items()),
    )
