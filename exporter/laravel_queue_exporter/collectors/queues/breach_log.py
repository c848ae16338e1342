"""One log line for each breach, and for each lease that could not be verified."""

import json
import logging
from collections.abc import Mapping

from laravel_queue_exporter.collectors.queues.store_state import QueueBreach, QueueUnverified
from laravel_queue_exporter.laravel.next_step import next_step_text
from laravel_queue_exporter.model.snapshot import Breach
from laravel_queue_exporter.model.unverified import UnverifiedLease

log = logging.getLogger(__name__)


def log_breach(found: QueueBreach) -> None:
    breach = found.breach
    fields = _subject(found, breach) | {
        "retry_after": breach.retry_after_seconds,
        "timeout": None if breach.timeout_seconds is None else round(breach.timeout_seconds),
        "next": breach.next_step,
        "evidence": breach.evidence,
    }
    log.warning("Lease breached: %s (%s)", _pairs(fields), next_step_text(breach), extra={"fields": fields})


def log_unverified(found: QueueUnverified) -> None:
    fields = _subject(found, found.lease) | {"cause": found.lease.cause}
    level = logging.WARNING if found.lease.is_suspect else logging.INFO
    log.log(level, "Lease unverified: %s", _pairs(fields), extra={"fields": fields})


def _subject(found: QueueBreach | QueueUnverified, lease: Breach | UnverifiedLease) -> dict[str, object]:
    return {
        "application": found.owner.application,
        "connection": found.owner.connection.name,
        "queue": found.queue,
        "job_class": lease.job_class,
        "uuid": lease.uuid,
        "attempt": lease.attempt,
    }


def _pairs(fields: Mapping[str, object]) -> str:
    return " ".join(f"{name}={_quoted(value)}" for name, value in fields.items())


def _quoted(value: object) -> str:
    """A name with spaces or line breaks must not pass for another field or line."""
    text = "unknown" if value is None else str(value)
    return text if text.isprintable() and not set(text) & set(' "=') else json.dumps(text)
