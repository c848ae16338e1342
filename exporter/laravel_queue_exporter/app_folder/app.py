"""Reads everything about queues from an app's folder."""

from collections.abc import Iterable
from pathlib import Path

from laravel_queue_exporter.app_folder.config import load_config
from laravel_queue_exporter.app_folder.jobs.reader import kills_on_timeout, read_queued_classes
from laravel_queue_exporter.app_folder.jobs.sources import Sources
from laravel_queue_exporter.app_folder.workers.catalogue import Catalogue
from laravel_queue_exporter.app_folder.workers.reader import (
    horizon_not_installed,
    prunes_failed_jobs,
    starts_in,
    workers_of,
)
from laravel_queue_exporter.app_folder.workers.schedule import scheduled_programs
from laravel_queue_exporter.app_folder.workers.selection import checked_paths, worker_files
from laravel_queue_exporter.app_folder.workers.sites import own_starts
from laravel_queue_exporter.model.app_facts import AppFacts
from laravel_queue_exporter.model.facts import Unknown


def read_app(folder: Path, env_file: Path | None = None, worker_paths: Iterable[Path] = ()) -> AppFacts:
    """Raises SettingsError if the folder is not a Laravel app, or if a path that was given cannot be read."""
    given = checked_paths(worker_paths)
    app = load_config(folder, env_file)
    config, files = app.config, app.project.files
    paths = list(files.walk())
    sources = Sources(app.project, paths)
    catalogue = Catalogue(files, worker_files(files, paths, given))
    found = starts_in(catalogue, scheduled_programs(sources, config.environment), files)
    starts, ignored = own_starts(found, config)
    ignored += horizon_not_installed(starts, config, files)
    queued_classes = read_queued_classes(sources, config.versions.laravel)
    kills = kills_on_timeout(sources)
    # Collect the problems last, when every file has been read.
    problems = [problem for problem in files.problems if problem not in config.problems]
    return AppFacts(
        config=config,
        workers=workers_of(starts, config),
        ignored_workers=tuple(ignored),
        queued_classes=queued_classes,
        prunes_failed_jobs=prunes_failed_jobs(starts),
        kills_on_timeout=kills,
        unread=tuple(Unknown(problem.why, (problem.place,)) for problem in problems),
    )
