"""A breach in words: which job, both timers, what Laravel does next, and the fix."""

from laravel_queue_exporter.model.snapshot import Breach, LeaseView

ENFORCE_TIMEOUT = (
    "Its timeout does not stop it: check that the workers' PHP has pcntl, "
    "and give the job's network calls timeouts of their own."
)


def timers_text(retry_after: float | None, timeout: float | None) -> str:
    lease = "unknown" if retry_after is None else f"{retry_after:.0f}s"
    limit = "unknown" if timeout is None else f"{timeout:.0f}s" if timeout else "unlimited"
    return f"retry_after {lease}, timeout {limit}"


def timeout_fix(job: Breach | LeaseView, retry_after: int | None) -> str | None:
    """The fix with its numbers, where the timeout is the cause."""
    if job.timeout != "unsafe":
        return None
    if job.timeout_seconds and retry_after and job.timeout_seconds < retry_after:
        return ENFORCE_TIMEOUT
    return raise_retry_after(job.timeout_seconds or 0)


def raise_retry_after(timeout: float) -> str:
    if not timeout:
        return "Give the job a timeout below retry_after: 0 lets it run for ever."
    return f"Raise retry_after above {timeout:.0f}, or move the job to its own connection and queue."
