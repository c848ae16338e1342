"""One collector for each application that has a `failed_jobs` table."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from laravel_queue_exporter.collectors.base.plan import Placement, Plan, Stage
from laravel_queue_exporter.collectors.failed_jobs.collector import FailedJobsCollector
from laravel_queue_exporter.model.settings import FailedJobsTable, Settings

if TYPE_CHECKING:
    from laravel_queue_exporter.collectors.failed_jobs.readers.rows import FailedJobs


def plan_failed_jobs(settings: Settings) -> Iterator[Plan["FailedJobs"]]:
    for app in settings.applications:
        if app.failed_jobs:
            yield Plan(
                name=f"failed_jobs {app.name}",
                stage=Stage.BEFORE_QUEUES,
                basis=app.failed_jobs,
                collector=partial(FailedJobsCollector, app, app.failed_jobs),
                reader=partial(_open, app.failed_jobs),
                placement=Placement(
                    address=app.failed_jobs.address,
                    applications=[app.name],
                    interval=app.failed_jobs.interval,
                ),
            )


def _open(table: FailedJobsTable) -> "FailedJobs":
    from laravel_queue_exporter.collectors.failed_jobs.readers.rows import FailedJobs

    return FailedJobs(table)
