"""Everything that was read from an app's folder."""

from dataclasses import dataclass

from laravel_queue_exporter.model.app_config import AppConfig
from laravel_queue_exporter.model.app_jobs import NO, YES, QueuedClass
from laravel_queue_exporter.model.app_workers import Worker
from laravel_queue_exporter.model.facts import Fact, Known, Unknown


@dataclass(frozen=True, slots=True, kw_only=True)
class AppFacts:
    """The config, workers and queued classes of one app."""

    config: AppConfig
    workers: tuple[Worker, ...] = ()
    # Programs that were ignored, but may be this app's workers. Each has its reason and its lines.
    ignored_workers: tuple[Unknown, ...] = ()
    queued_classes: tuple[QueuedClass, ...] = ()
    # Whether the app's schedule, or a cron job among its files, runs `queue:prune-failed`.
    prunes_failed_jobs: Known[bool] = NO
    # `Worker::$killOnTimeout`
    kills_on_timeout: Fact[bool] = YES
    # Worker files and classes that could not be read or parsed, each with its cause and line.
    unread: tuple[Unknown, ...] = ()
