"""Reads an app's folder into a draft."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from laravel_queue_exporter.app_folder.app import read_app
from laravel_queue_exporter.laravel.app_usage import AppUsage
from laravel_queue_exporter.laravel.queue_owners import owners_in_app
from laravel_queue_exporter.model.app_facts import AppFacts
from laravel_queue_exporter.model.facts import Known, Unknown, value_of
from laravel_queue_exporter.model.settings import AppFolder, StoreKind, Unread
from laravel_queue_exporter.settings.app.guesses import GuessFilter
from laravel_queue_exporter.settings.app.stores import (
    caches_draft,
    connection_draft,
    store_drafts,
    unreadable_connection,
)
from laravel_queue_exporter.settings.app.worker_groups import WorkerGroups, live_workers
from laravel_queue_exporter.settings.drafts.application import ApplicationDraft
from laravel_queue_exporter.settings.drafts.connection import ConnectionDraft
from laravel_queue_exporter.settings.drafts.setting import Setting, known
from laravel_queue_exporter.settings.drafts.store import StoreDraft
from laravel_queue_exporter.settings.origins import describe_places, describe_unknown

_MAINTENANCE_FILE = "storage/framework/down"
# Laravel Cloud and the RabbitMQ package each add a connection, named after its driver, while the app boots.
_ADDED_AT_BOOT = frozenset({"cloud", "rabbitmq"})


def draft_of_folder(path: Path, env_file: Path | None, worker_paths: Sequence[Path]) -> ApplicationDraft:
    """Raises SettingsError if it is not a Laravel app, or if a path that was given cannot be read."""
    read_at = time.time()
    whole = read_app(path, env_file, worker_paths)
    guesses = GuessFilter(whole)
    facts = guesses.removed_from(replace(whole, workers=live_workers(whole, worker_paths)))
    config, usage = facts.config, AppUsage(facts)
    name = guesses.configured(config.name)
    app_name = value_of(name)
    connections = _connections_in_use(facts, usage, guesses)
    return ApplicationDraft(
        connections=connections,
        unused={
            key: connection_draft(one, guesses)
            for key, one in usage.defined.items()
            if key not in connections
        },
        stores=_stores(facts, guesses, connections.values()),
        caches=caches_draft(config, guesses),
        knows_default_connection=isinstance(config.default_connection, Known),
        name=Setting(app_name, describe_places(name.places)) if app_name else None,
        unread=tuple(Unread(f"{what} in {path}", why) for what, why in _unknowns(facts, usage)),
        maintenance_file=None if value_of(config.maintenance_driver) == "cache" else path / _MAINTENANCE_FILE,
        folder=AppFolder(path=path, facts=whole, files=_files(path, whole, worker_paths), read_at=read_at),
    )


def _connections_in_use(facts: AppFacts, usage: AppUsage, guesses: GuessFilter) -> dict[str, ConnectionDraft]:
    owners = owners_in_app(facts, usage, guesses.written)
    drafts = {}
    for connection in usage.connections:
        owned = [owner for owner in owners if owner.connection == connection.name]
        queues = tuple(owner.queue for owner in owned)
        draft = connection_draft(connection, guesses, queues)
        if queues:
            origin = describe_places(place for owner in owned for place in owner.places)
            draft = replace(draft, queues=Setting(queues, origin, from_app=True))
        if served := list(WorkerGroups(facts, usage.consumers, connection).serving(queues)):
            groups = tuple(dict.fromkeys(group for _, group in served))
            origin = describe_places(worker.place for worker, _ in served)
            draft = replace(draft, workers=Setting(groups, origin, from_app=True))
        drafts[connection.name] = draft
    defined = facts.config.connections
    why_missing = defined if isinstance(defined, Unknown) else Unknown("config/queue.php does not define it")
    for name in usage.names_in_use:
        if name in usage.defined or name in {"sync", "null"}:
            continue
        if name in _ADDED_AT_BOOT and isinstance(defined, Known):
            default = facts.config.default_connection
            drafts[name] = unreadable_connection(
                Known(name, default.places if value_of(default) == name else ())
            )
        else:
            drafts[name] = ConnectionDraft(store=StoreDraft(driver=why_missing))
    return drafts


def _stores(
    facts: AppFacts, guesses: GuessFilter, connections: Iterable[ConnectionDraft]
) -> dict[StoreKind, StoreDraft]:
    stores = store_drafts(facts.config, guesses)
    # Every config names a batches table, even in an app with no database. That must raise no alert.
    batches = stores["batches"]
    servers = [store.server for store in (*(each.store for each in connections), *stores.values())]
    if known(batches.url) and servers.count(batches.server) == 1:
        unknown = Unknown("nothing else shows that the app uses the database named for them")
        stores["batches"] = replace(batches, url=unknown)
    if facts.config.horizon and _runs_without_horizon(facts):
        # An empty draft leaves it to discovery, so a Horizon that never ran is not reported as down.
        stores["horizon"] = StoreDraft()
    return stores


def _runs_without_horizon(facts: AppFacts) -> bool:
    started = {worker.command for worker in facts.workers if worker.launch.deployment.manager != "horizon"}
    return bool(started) and started <= {"queue:work", "queue:listen"}


def _unknowns(facts: AppFacts, usage: AppUsage) -> Iterator[tuple[str, str]]:
    """What the app's files do not show, and why."""
    config = facts.config
    if isinstance(default := config.default_connection, Unknown):
        yield "The default queue connection is unknown for the app", describe_unknown(default)
    elif not usage.connections and default.value in {*usage.defined, "sync", "null"}:
        why = f"its connection is {default.value}, which stores no jobs, and no worker or job names another"
        yield "No queue is monitored for the app", describe_unknown(Unknown(why, default.places))
    for unknown in facts.ignored_workers:
        yield "Some workers are ignored for the app", describe_unknown(unknown)
    for worker in facts.workers:
        settings = {"connection": worker.connection, "queues": worker.queues, "timeout": worker.timeout}
        for key, fact in settings.items():
            if isinstance(fact, Unknown):
                yield (
                    f"The {key} setting of the worker {worker.name} is unknown for the app",
                    describe_unknown(fact),
                )
                break
    for problem in (*(Unknown(one.why, (one.place,)) for one in config.problems), *facts.unread):
        yield "A file cannot be fully read for the app", f"{describe_places(problem.places)}: {problem.why}"


def _files(path: Path, facts: AppFacts, worker_paths: Sequence[Path]) -> tuple[Path, ...]:
    """The files to watch. Those in the app go through `path`, which a deploy may point at a new release."""
    release = facts.config.folder
    places = (place for worker in facts.workers for place in (worker.place, worker.launch.place))
    worker_files = [release / place.file for place in places]
    # A file that is added beside another worker's changes their folder.
    folders = (file.parent for file in worker_files if file.parent != release)
    inside_given = (file for given in worker_paths for file in given.glob("*"))
    files = (*facts.config.files, *worker_files, *folders, *inside_given)
    stable = (path / file.relative_to(release) if file.is_relative_to(release) else file for file in files)
    return tuple(dict.fromkeys((*stable, *worker_paths)))
