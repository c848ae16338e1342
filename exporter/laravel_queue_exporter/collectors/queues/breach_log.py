"""One log line for each breach."""

import json
import logging

from laravel_queue_exporter.collectors.queues.store_state import QueueBreach
from laravel_queue_exporter.laravel.next_step import next_step_text

log = logging.getLogger(__name__)


def log_breach(found: QueueBreach) -> None:
    breach = found.breach
    fields = {
        "application": found.owner.application,
        "connection": found.owner.connection.name,
        "queue": found.queue,
        "job_class": breach.job_class,
        "uuid": breach.uuid,
        "attempt": breach.attempt,
        "retry_after": breach.retry_after_seconds,
        "timeout": None if breach.timeout_seconds is None else round(breach.timeout_seconds),
        "next": breach.next_step,
        "evidence": breach.evidence,
    }
    pairs = " ".join(f"{name}={_quoted(value)}" for name, value in fields.items())
    log.warning("Lease breached: %s (%s)", pairs, next_step_text(breach), extra={"fields": fields})


def _quoted(value: object) -> str:
    """A name with spaces or line breaks must not pass for another field or line."""
    text = "unknown" if value is None else str(value)
    return text if text.isprintable() and not set(text) & set(' "=') else json.dumps(text)
