"""Reads an app's folder into a draft."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from laravel_queue_exporter.app_folder.app import read_app
from laravel_queue_exporter.laravel.app_usage import AppUsage
from laravel_queue_exporter.model.app_facts import AppFacts
from laravel_queue_exporter.model.facts import Known, Unknown, value_of
from laravel_queue_exporter.model.settings import AppFolder, Unread
from laravel_queue_exporter.settings.app.entries import connection_entry, setting_of, store_entries
from laravel_queue_exporter.settings.app.guesses import Guesses
from laravel_queue_exporter.settings.app.queue_owners import queues_by_connection
from laravel_queue_exporter.settings.app.worker_groups import WorkerGroups, live_workers
from laravel_queue_exporter.settings.draft import Draft, Entry, Value
from laravel_queue_exporter.settings.origins import describe_places, describe_unknown

_MAINTENANCE_FILE = "storage/framework/down"


def draft_of_folder(path: Path, env_file: Path | None, worker_paths: Sequence[Path]) -> Draft:
    """Raises SettingsError if it is not a Laravel app, or if a path that was given cannot be read."""
    read_at = time.time()
    whole = read_app(path, env_file, worker_paths)
    guesses = Guesses(whole)
    facts = guesses.removed_from(replace(whole, workers=live_workers(whole, worker_paths)))
    config, usage = facts.config, AppUsage(facts)
    name = guesses.configured(config.name)
    app_name = value_of(name)
    draft = Draft(
        unused={key: connection_entry(one, guesses) for key, one in usage.defined.items()},
        stores=store_entries(config, guesses),
        knows_its_queues=isinstance(config.default_connection, Known),
        name=Value(app_name, describe_places(name.places)) if app_name else None,
        unread=[Unread(f"{what} in {path}", why) for what, why in _doubts(facts, usage)],
        maintenance_file=None if value_of(config.maintenance_driver) == "cache" else path / _MAINTENANCE_FILE,
        folder=AppFolder(path=path, facts=whole, files=_files(path, whole, worker_paths), read_at=read_at),
    )
    owned = queues_by_connection(facts, usage, guesses)
    for connection in usage.connections:
        entry, queues = draft.connection(connection.name), owned[connection.name]
        if queues:
            places = tuple(place for each in queues.values() for place in each)
            entry.keys["queues"] = setting_of(Known(tuple(queues), places))
        if served := list(WorkerGroups(facts, usage.consumers, connection).serving(queues)):
            groups = tuple(dict.fromkeys(group for _, group in served))
            entry.keys["workers"] = setting_of(Known(groups, tuple(worker.place for worker, _ in served)))
    for missing in usage.names_in_use:
        if missing not in usage.defined and missing not in {"sync", "null"}:
            undefined = Unknown("config/queue.php does not define it")
            doubt = config.connections if isinstance(config.connections, Unknown) else undefined
            draft.connections[missing] = Entry({"driver": doubt})
    _doubt_stock_batches(draft)
    if config.horizon and _runs_without_horizon(facts):
        # An empty entry leaves it to discovery, so a Horizon that never ran is not reported as down.
        draft.stores["horizon"] = Entry()
    return draft


def _runs_without_horizon(facts: AppFacts) -> bool:
    started = {worker.command for worker in facts.workers if worker.launch.deployment.manager != "horizon"}
    return bool(started) and started <= {"queue:work", "queue:listen"}


def _doubt_stock_batches(draft: Draft) -> None:
    """Every config names a batches table, even in an app with no database, which must raise no alert."""
    batches = draft.stores["batches"]
    servers = [entry.server for entry in (*draft.connections.values(), *draft.stores.values())]
    if batches.get("url") and servers.count(batches.server) == 1:
        batches.keys["url"] = Unknown("nothing else shows that the app uses the database named for them")


def _doubts(facts: AppFacts, usage: AppUsage) -> Iterator[tuple[str, str]]:
    config = facts.config
    if isinstance(default := config.default_connection, Unknown):
        yield "The default queue connection", describe_unknown(default)
    elif not usage.connections and default.value in {*usage.defined, "sync", "null"}:
        why = f"its connection is {default.value}, which stores no jobs, and no worker or job names another"
        yield "Queues", describe_unknown(Unknown(why, default.places))
    for doubt in facts.workers_set_aside:
        yield "The workers", describe_unknown(doubt)
    for worker in facts.workers:
        told = {"connection": worker.connection, "queues": worker.queues, "timeout": worker.timeout}
        for key, fact in told.items():
            if isinstance(fact, Unknown):
                yield f"The {key} of the worker {worker.name}", describe_unknown(fact)
                break
    for problem in (*(Unknown(one.why, (one.place,)) for one in config.problems), *facts.unread):
        yield "A file", f"{describe_places(problem.places)}: {problem.why}"


def _files(path: Path, facts: AppFacts, worker_paths: Sequence[Path]) -> tuple[Path, ...]:
    """Those inside the app are named through its own path, which a deploy may point at another release."""
    release = facts.config.folder
    places = (place for worker in facts.workers for place in (worker.place, worker.launch.place))
    worker_files = [release / place.file for place in places]
    # A file that is added beside another worker's changes their folder.
    folders = (file.parent for file in worker_files if file.parent != release)
    inside_given = (file for given in worker_paths for file in given.glob("*"))
    files = (*facts.config.files, *worker_files, *folders, *inside_given)
    stable = (path / file.relative_to(release) if file.is_relative_to(release) else file for file in files)
    return tuple(dict.fromkeys((*stable, *worker_paths)))
