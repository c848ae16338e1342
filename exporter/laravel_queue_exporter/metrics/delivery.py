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
    _of_receiver("notices_sent_total", "Notices that the receiver accepted.", lambda view: view.sent),
    _of_receiver("notices_failed_total", "Attempts to send a notice that failed.", lambda view: view.failed),
    _of_receiver(
        "notices_dropped_total",
        "Notices that the receiver refused for good, or that a full outbox merged into a later one.",
        lambda view: view.dropped,
    ),
    _of_receiver("notices_waiting", "Notices in the receiver's outbox.", lambda view: view.waiting),
)
