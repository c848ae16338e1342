"""The details of a job that the sections on leases and breaches both show."""

from rich.text import Text

from laravel_queue_exporter.model.quantities import time_limit
from laravel_queue_exporter.model.snapshot import Breach, LeaseView
from laravel_queue_exporter.terminal.layout import phrase


def job_title(job_class: str, queue: str, attempt: int | None) -> list[Text]:
    return [
        phrase(job_class, "bold"),
        phrase(f"on {queue},"),
        phrase(f"attempt {'unknown' if attempt is None else attempt}"),
    ]


def uuid(value: str | None) -> Text:
    # A space separates it from the timers, because a double click would also select punctuation.
    return phrase(f"{value or 'uuid unknown'} ", "dim")


def timeout(job: LeaseView | Breach) -> Text:
    return phrase(f"timeout {time_limit(job.timeout_seconds)}", "yellow" if job.timeout == "unsafe" else "")
