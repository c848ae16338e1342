"""The simulated app's `failed_jobs` table, and the exception texts that PHP puts in it."""

import json
from datetime import UTC, datetime

from laravel_queue_exporter.demo.database import Database
from laravel_queue_exporter.demo.store import Reservation

KEPT_ROWS = 200

_APP = "/var/www/demo"
_FRAMEWORK = f"{_APP}/vendor/laravel/framework/src/Illuminate"
_WORKER = "Illuminate\\Queue\\Worker"


class FailedJobs:
    """Records the failures of one queue connection, and prunes so that a demo can run for days."""

    def __init__(self, database: Database, connection: str) -> None:
        self._database = database
        self._connection = connection

    def record(self, job: Reservation, exception: str) -> None:
        uuid, failed_at = json.loads(job.payload)["uuid"], f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
        with self._database.transaction() as sql:
            # When two workers fail one job, Laravel's second insert breaks on the unique uuid.
            sql.execute(
                "INSERT OR IGNORE INTO failed_jobs (uuid, connection, queue, payload, exception, failed_at)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                (uuid, self._connection, job.queue, job.payload, exception, failed_at),
            )
            sql.execute(
                "DELETE FROM failed_jobs WHERE id <= (SELECT max(id) FROM failed_jobs) - ?", (KEPT_ROWS,)
            )


def thrown_by_job(job_class: str, exception: str) -> str:
    file = job_class.replace("App", "app", 1).replace("\\", "/")
    return _with_trace(
        f"{exception} in {_APP}/{file}.php:34",
        f"{_FRAMEWORK}/Container/BoundMethod.php(36): {job_class}->handle()",
    )


def attempted_too_many_times(job_class: str) -> str:
    exception = "Illuminate\\Queue\\MaxAttemptsExceededException"
    return _with_trace(
        f"{exception}: {job_class} has been attempted too many times."
        f" in {_FRAMEWORK}/Queue/MaxAttemptsExceededException.php:24",
        f"{_FRAMEWORK}/Queue/Worker.php(1045): {exception}::forJob()",
        f"{_FRAMEWORK}/Queue/Worker.php(691): {_WORKER}->maxAttemptsExceededException()",
        f"{_FRAMEWORK}/Queue/Worker.php(582): {_WORKER}->markJobAsFailedIfAlreadyExceedsMaxAttempts()",
    )


def _with_trace(first_line: str, *top_frames: str) -> str:
    frames = [
        *top_frames,
        f"{_FRAMEWORK}/Queue/Worker.php(539): {_WORKER}->process()",
        f"{_APP}/artisan(16): Illuminate\\Foundation\\Application->handleCommand()",
        "{main}",
    ]
    return "\n".join(
        [first_line, "Stack trace:", *(f"#{depth} {frame}" for depth, frame in enumerate(frames))]
    )
