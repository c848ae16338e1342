"""The series that show whether an alert's queue or Redis server can be seen. Both paths go by them."""

from typing import NamedTuple

from laravel_queue_exporter.alerting.alert import MINUTE, Alert
from laravel_queue_exporter.metrics.metric import Metric
from laravel_queue_exporter.metrics.queues import BACKLOG, QUEUE_LABELS
from laravel_queue_exporter.metrics.redis import REDIS_INFO

# A queue or a server can be missing while no source is down: a scan is running, or INFO fails.
MAX_MISSING_SECONDS = 10 * MINUTE


class Subject(NamedTuple):
    """A metric with a series for everything that can be seen, and those of its labels that name it."""

    metric: Metric
    labels: tuple[str, ...]


QUEUE = Subject(BACKLOG, QUEUE_LABELS)
SERVER = Subject(REDIS_INFO, ("server",))


def subject_of(alert: Alert) -> Subject | None:
    if alert.source != "queues":
        return None
    return next((each for each in (QUEUE, SERVER) if each.labels[-1] in alert.identity), None)
