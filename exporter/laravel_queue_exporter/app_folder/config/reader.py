"""Builds an AppConfig from an app's folder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from laravel_queue_exporter.app_folder.config import queues
from laravel_queue_exporter.app_folder.config.bootstrap import read_bootstrap
from laravel_queue_exporter.app_folder.config.caches import cache_store
from laravel_queue_exporter.app_folder.config.drift import find_drift
from laravel_queue_exporter.app_folder.config.environment import Environment, path_functions, read_environment
from laravel_queue_exporter.app_folder.config.horizon import horizon_connection, read_horizon
from laravel_queue_exporter.app_folder.config.redis_stores import RedisStores
from laravel_queue_exporter.app_folder.config.repository import (
    CACHE_FILE,
    Repository,
    Sources,
    cached_repository,
    config_functions,
    load_array,
)
from laravel_queue_exporter.app_folder.config.section import Section, as_name
from laravel_queue_exporter.app_folder.config.sql_tables import SqlTables
from laravel_queue_exporter.app_folder.config.tenancy import read_tenancy
from laravel_queue_exporter.app_folder.config.versions import Packages
from laravel_queue_exporter.app_folder.files import AppFiles
from laravel_queue_exporter.app_folder.php import Project
from laravel_queue_exporter.model.app_config import AppConfig, ConfigCache
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.facts import Fact, Known, Place, value_of

T = TypeVar("T")

_LARAVEL = "laravel/framework"


@dataclass(frozen=True, slots=True)
class App:
    """An app's config, and its PHP code with `env()` and `config()` as the running app has them.

    `project.files` keeps recording problems and file names as more files are read.
    """

    config: AppConfig
    project: Project


def load_config(folder: Path, env_file: Path | None = None) -> App:
    """Raises SettingsError if the folder is not a Laravel app, or if `env_file` cannot be read."""
    files = AppFiles(folder)
    project = Project(files)
    packages = Packages(project)
    old_phpdotenv = bool(packages.before("vlucas/phpdotenv", (5, 5, 0)))
    environment = read_environment(files, env_file, old_phpdotenv=old_phpdotenv)
    project.add_functions(environment.functions | path_functions(files.folder, "config"))
    bootstrap = read_bootstrap(project)
    sources = Sources(project, packages, bootstrap)
    project.add_functions(config_functions(sources))
    cache = load_array(project, CACHE_FILE)
    if not (cache or packages.has(_LARAVEL) or sources.has_file("queue") or files.problems):
        raise SettingsError(
            f"{folder} is not a Laravel app: it has no config/queue.php, "
            f"and no composer.json that requires {_LARAVEL}"
        )
    horizon = packages.has("laravel/horizon")
    if horizon is None:
        horizon = sources.has_file("horizon") or bool(cache and Section(cache)["horizon"].array)
    config = _assemble(sources, packages, files, environment.file, horizon=horizon)
    if cache:
        repository = cached_repository(cache, sources)
        cached = _assemble(repository, packages, files, environment.file, horizon=horizon)
        # Without a .env, the variables that the cache was made from are not available for comparison.
        drift = find_drift(cached, config) if environment.file else ()
        config = replace(cached, config_cache=ConfigCache(place=Place(CACHE_FILE, 1), drift=drift))
        # With a cache, Laravel does not load .env. The sources keep the first project, as they load lazily.
        running = Project(files)
        running.add_functions(project.functions | Environment({}).functions | config_functions(repository))
        project = running
    return App(replace(config, problems=files.problems, files=files.consulted), project)


def _assemble(
    repository: Repository, packages: Packages, files: AppFiles, env_file: str | None, *, horizon: bool
) -> AppConfig:
    app, cache, database, queue = (
        Section(repository(name)) for name in ("app", "cache", "database", "queue")
    )
    horizon_config = Section(repository("horizon")) if horizon else None
    old_horizon = packages.before("laravel/horizon", (5, 46, 0))
    since_13_5 = packages.before(_LARAVEL, (13, 5, 0)) is False
    redis = RedisStores(
        database["redis"],
        files.folder,
        old_phpredis=bool(packages.before(_LARAVEL, (9, 12, 0))),
        wraps_context=since_13_5,
        replaced_by_horizon=value_of(horizon_connection(horizon_config))
        if horizon_config and old_horizon
        else None,
        horizon_uses_clusters=since_13_5 and old_horizon is False,
    )
    sql = SqlTables(
        database,
        files.folder,
        read_tenancy(packages, repository),
        reads_via_database=not packages.locked_before(_LARAVEL, (9, 24, 0)),
        reads_via_port=not packages.locked_before(_LARAVEL, (10, 4, 0)),
    )
    features = queues.Features(horizon=horizon, sqs_providers=not packages.before(_LARAVEL, (12, 0, 0)))
    environment = app["env"].text("production")
    before_11 = packages.before(_LARAVEL, (11, 0, 0))
    default_store = as_name(cache["default"].text("null"))
    return AppConfig(
        folder=files.folder,
        name=app["name"].text("Laravel"),
        environment=environment,
        versions=packages.versions,
        default_connection=as_name(queue["default"].text("null")),
        connections=_each(
            queue["connections"],
            lambda name, config: queues.queue_connection(name, config, redis, sql, features),
        ),
        failed_jobs=queues.failed_jobs(queue["failed"], sql),
        batches=queues.batches(queue["batching"], sql),
        default_cache_store=default_store,
        cache_stores=_each(
            cache["stores"], lambda name, _: cache_store(name, cache, redis, sql, before_laravel_11=before_11)
        ),
        maintenance_driver=app["maintenance"]["driver"].text("file"),
        maintenance_store=as_name(app["maintenance"]["store"].non_empty_text(default_store)),
        horizon=read_horizon(horizon_config, environment, queue, redis) if horizon_config else None,
        env_file=env_file,
        config_cache=None,
        problems=(),
        files=(),
    )


def _each(listing: Section, read: Callable[[str, Section], T]) -> Fact[Mapping[str, T]]:
    """Reads each entry. Null entries are skipped: that is how an app turns off a framework default."""
    entries = listing.entries()
    if not isinstance(entries, Known):
        return entries
    return Known({name: read(name, one) for name, one in entries.value.items() if one.is_set}, entries.places)
