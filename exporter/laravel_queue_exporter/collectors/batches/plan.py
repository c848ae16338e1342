"""One collector for each application that has a `job_batches` table."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from laravel_queue_exporter.collectors.base.plan import Placement, Plan, Stage
from laravel_queue_exporter.collectors.batches.collector import BatchesCollector
from laravel_queue_exporter.model.settings import BatchesTable, Settings

if TYPE_CHECKING:
    from laravel_queue_exporter.collectors.batches.readers import Batches


def plan_batches(settings: Settings) -> Iterator[Plan["Batches"]]:
    for app in settings.applications:
        if app.batches:
            yield Plan(
                name=f"batches {app.name}",
                stage=Stage.AFTER_QUEUES,
                basis=(app.batches, app.shows_all_jobs),
                collector=partial(BatchesCollector, app.name, app.batches),
                reader=partial(_open, app.batches),
                placement=Placement(
                    address=app.batches.address, applications=[app.name], interval=app.batches.interval
                ),
            )


def _open(table: BatchesTable) -> "Batches":
    from laravel_queue_exporter.collectors.batches.readers import Batches

    return Batches(table)
