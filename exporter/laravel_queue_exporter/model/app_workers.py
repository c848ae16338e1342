"""The workers that an app's files define. A value with no place is a default."""

from dataclasses import dataclass
from typing import Literal

from laravel_queue_exporter.model.facts import Fact, Place

# "horizon" is a Horizon whose supervisors are unknown, and so are its queues and timers.
Command = Literal["queue:work", "queue:listen", "horizon", "horizon:supervisor"]
Manager = Literal[
    "supervisor",
    "systemd",
    "procfile",
    "compose",
    "kubernetes",
    "helm",
    "dockerfile",
    "s6",
    "script",
    "scheduler",
    "horizon",
]


@dataclass(frozen=True, slots=True, order=True)
class Deployment:
    """Workers that run together: those of one kind of manager, in one folder or Compose file.

    One app may ship several, and each is judged by itself. The manager is "horizon" for
    supervisors when no file shows what runs `artisan horizon`.
    """

    manager: Manager
    path: str

    @property
    def started_by_the_app(self) -> bool:
        """The app's own code starts these workers, whichever way it is deployed."""
        return self.manager in {"scheduler", "horizon"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Launch:
    """How a worker is started and stopped. For a Horizon supervisor, this describes `artisan horizon`."""

    deployment: Deployment
    place: Place
    # Seconds from the stop signal to the kill; infinite where nothing kills.
    stop_wait: Fact[float]
    # The setting for `stop_wait`, such as `stopwaitsecs`. None where the file has no such setting.
    stop_wait_setting: str | None
    # None where no Dockerfile shows the image.
    has_pcntl: Fact[bool] | None = None
    # The most seconds between two starts by cron or the scheduler. 0 under any other manager.
    period: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Worker:
    """One command line or Horizon supervisor, with Laravel's defaults filled in."""

    command: Command
    # The name of the program, unit, service, container or supervisor.
    name: str
    # Where its flags are written: the command line, or the supervisor in Horizon's config.
    place: Place
    launch: Launch
    connection: Fact[str]
    # In order of priority.
    queues: Fact[tuple[str, ...]]
    # 0 is unlimited, here and in `tries`, `max_jobs` and `max_time`.
    timeout: Fact[int]
    tries: Fact[int]
    backoff: Fact[tuple[int, ...]]
    max_jobs: Fact[int]
    max_time: Fact[int]
    once: Fact[bool]
    stop_when_empty: Fact[bool]
    # The most processes that run at once.
    processes: Fact[int]
