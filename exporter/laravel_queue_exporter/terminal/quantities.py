"""Numbers and times as the reports spell them."""

from laravel_queue_exporter.presentation.quantities import UNKNOWN, counted, duration, timer, utc

__all__ = ["UNKNOWN", "counted", "duration", "timer", "utc"]
