"""The metrics of the daemon's own receivers."""

from collections.abc import Callable

from laravel_queue_exporter.metrics.metric import PREFIX, Metric
from laravel_queue_exporter.model.snapshot import DeliveryView


def _of_receiver(name: str, text: str, value: Callable[[DeliveryView], float]) -> Metric:
    return Metric(
        PREFIX + name,
        text,
        ("receiver",),
        lambda snapshot: [((view.receiver,), value(view)) for view in snapshot.deliveries],
    )


DELIVERY_METRICS = (
    _of_receiver(
        "notices_sent_total",
        "Total number of notifications that the receiver accepted.",
        lambda view: view.sent,
    ),
    _of_receiver(
        "notices_failed_total",
        "Total number of failed attempts to send a notification to the receiver.",
        lambda view: view.failed,
    ),
    _of_receiver(
        "notices_dropped_total",
        "Total number of notifications that the receiver refused permanently, or that were merged "
        "into a later one because its outbox was full.",
        lambda view: view.dropped,
    ),
    _of_receiver(
        "notices_waiting",
        "Number of notifications that are waiting to be sent to the receiver.",
        lambda view: view.waiting,
    ),
)
