"""Builds a Worker from each of Horizon's supervisors."""

from laravel_queue_exporter.app_folder.config.horizon import names_environment
from laravel_queue_exporter.app_folder.workers.artisan import ArtisanCall
from laravel_queue_exporter.app_folder.workers.flags import seconds_list
from laravel_queue_exporter.model.app_config import Horizon, HorizonSupervisor
from laravel_queue_exporter.model.app_jobs import NO
from laravel_queue_exporter.model.app_workers import Deployment, Launch, Worker
from laravel_queue_exporter.model.facts import Fact, Known, Place, Unknown

_CONFIG = Place("config/horizon.php", 1)

UNKNOWN_LAUNCH = Launch(
    deployment=Deployment("horizon", _CONFIG.file),
    place=_CONFIG,
    stop_wait=Unknown("no file shows what runs `artisan horizon`"),
    stop_wait_setting=None,
)


def horizon_workers(horizon: Horizon, launch: Launch, call: ArtisanCall | None = None) -> list[Worker]:
    supervisors = horizon.supervisors
    if call:
        supervisors = call.option(
            "--environment", lambda _flag, name, _place: _supervisors_in(name, horizon), supervisors
        )
    if isinstance(supervisors, Known):
        return [_worker(supervisor, launch) for supervisor in supervisors.value]
    return [
        Worker(
            command="horizon",
            name="horizon",
            place=call.place if call else launch.place,
            launch=launch,
            connection=supervisors,
            queues=supervisors,
            timeout=supervisors,
            tries=supervisors,
            backoff=supervisors,
            max_jobs=supervisors,
            max_time=supervisors,
            once=NO,
            stop_when_empty=NO,
            processes=supervisors,
        )
    ]


def _supervisors_in(name: str, horizon: Horizon) -> Fact[tuple[HorizonSupervisor, ...]]:
    if isinstance(horizon.environments, Unknown):
        return horizon.environments
    matching = (
        entry.supervisors for entry in horizon.environments.value if names_environment(entry.name, name)
    )
    return next(matching, Known(()))


def _worker(supervisor: HorizonSupervisor, launch: Launch) -> Worker:
    place = next(iter(supervisor.places), _CONFIG)
    return Worker(
        command="horizon:supervisor",
        name=supervisor.name,
        place=place,
        launch=launch,
        connection=supervisor.connection,
        queues=supervisor.queues,
        timeout=supervisor.timeout,
        tries=supervisor.tries,
        backoff=_backoff(supervisor.backoff, place),
        max_jobs=supervisor.max_jobs,
        max_time=supervisor.max_time,
        once=NO,
        stop_when_empty=NO,
        processes=supervisor.max_processes,
    )


def _backoff(written: Fact[str], place: Place) -> Fact[tuple[int, ...]]:
    if isinstance(written, Unknown):
        return written
    steps = seconds_list("backoff", written.value, place)
    return Known(steps.value, written.places) if isinstance(steps, Known) else steps
