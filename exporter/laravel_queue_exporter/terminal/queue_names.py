"""The names of queues in the reports."""

from laravel_queue_exporter.presentation.queue_names import QueueNames

__all__ = ["QueueNames"]
