"""Builds a Worker from a `queue:work` or `queue:listen` command line, with Laravel's defaults."""

from laravel_queue_exporter.app_folder.workers.artisan import LISTEN, ArtisanCall
from laravel_queue_exporter.app_folder.workers.program import Program
from laravel_queue_exporter.app_folder.workers.variables import is_marked, shown, unknown, whole_number
from laravel_queue_exporter.model.app_config import AppConfig
from laravel_queue_exporter.model.app_workers import Worker
from laravel_queue_exporter.model.facts import Fact, Known, Place, Unknown, value_of

_DEFAULT_TIMEOUT = 60
_NO_BACKOFF: Known[tuple[int, ...]] = Known((0,))
_ONE_TRY_SINCE = (6, 0, 0)


def queue_worker(call: ArtisanCall, program: Program, config: AppConfig) -> Worker:
    connection = _connection(call, config)
    old_backoff = call.option("--delay", seconds_list, _NO_BACKOFF)
    return Worker(
        command="queue:listen" if call.command == LISTEN else "queue:work",
        name=shown(program.name),
        place=call.place,
        launch=program.launch,
        connection=connection,
        queues=call.option("--queue", _queue_list, _default_queues(connection, config)),
        timeout=call.option("--timeout", whole_number, Known(_DEFAULT_TIMEOUT)),
        tries=call.option("--tries", whole_number, _default_tries(config)),
        backoff=call.option("--backoff", seconds_list, old_backoff),
        max_jobs=call.option("--max-jobs", whole_number, Known(0)),
        max_time=call.option("--max-time", whole_number, Known(0)),
        once=call.switch("--once"),
        stop_when_empty=call.switch("--stop-when-empty"),
        processes=program.processes,
    )


def seconds_list(what: str, text: str, place: Place) -> Fact[tuple[int, ...]]:
    steps = [whole_number(what, step, place) for step in text.split(",")]
    seconds = tuple(step.value for step in steps if isinstance(step, Known))
    return next((step for step in steps if isinstance(step, Unknown)), Known(seconds, (place,)))


def _queue_list(_flag: str, text: str, place: Place) -> Fact[tuple[str, ...]]:
    # Laravel does not trim, so `high, low` really serves a queue named " low".
    return Known(tuple(text.split(",")), (place,))


def _connection(call: ArtisanCall, config: AppConfig) -> Fact[str]:
    written = call.argument or call.wildcard
    if written is None:
        return config.default_connection
    if is_marked(written):
        return unknown("the connection", written, call.place)
    return Known(written, (call.place,))


def _default_queues(connection: Fact[str], config: AppConfig) -> Fact[tuple[str, ...]]:
    if isinstance(connection, Unknown):
        return connection
    if isinstance(config.connections, Unknown):
        return config.connections
    entry = config.connections.value.get(connection.value)
    if entry is None:
        return Unknown("the worker's connection is not in the queue config", connection.places)
    queue = entry.queue
    return Known(tuple(queue.value.split(",")), queue.places) if isinstance(queue, Known) else queue


def _default_tries(config: AppConfig) -> Fact[int]:
    version = value_of(config.versions.laravel)
    return Known(0 if version and version < _ONE_TRY_SINCE else 1)
