"""The texts that the alerts on leases share: both timers, and the fix."""

from laravel_queue_exporter.laravel.timeouts import is_safe
from laravel_queue_exporter.model.quantities import time_limit, timer
from laravel_queue_exporter.model.snapshot import Breach, LeaseView

ENFORCE_TIMEOUT = (
    "The job's timeout does not stop it. Check that the workers' PHP has pcntl. "
    "Give the job's network calls their own timeouts."
)


def timers_text(retry_after: float | None, timeout: float | None) -> str:
    return f"{timer('retry_after', retry_after)}, timeout {time_limit(timeout)}"


def timeout_fix(job: Breach | LeaseView, retry_after: int | None) -> str | None:
    """A fix with the job's own numbers, or None if its timeout is not the cause."""
    if job.timeout != "unsafe":
        return None
    if is_safe(job.timeout_seconds, retry_after):
        return ENFORCE_TIMEOUT
    return raise_retry_after(job.timeout_seconds or 0)


def raise_retry_after(timeout: float) -> str:
    if not timeout:
        return "Give the job a timeout below retry_after. A timeout of 0 lets it run forever."
    return f"Raise retry_after above {timeout:.0f}, or move the job to its own connection and queue."
