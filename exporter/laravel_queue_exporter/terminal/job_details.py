"""What leases and breaches both say about a job."""

from rich.text import Text

from laravel_queue_exporter.model.quantities import timer
from laravel_queue_exporter.model.snapshot import Breach, LeaseView
from laravel_queue_exporter.terminal.layout import phrase


def job_title(job_class: str, queue: str, attempt: int | None) -> list[Text]:
    return [
        phrase(job_class, "bold"),
        phrase(f"on {queue},"),
        phrase(f"attempt {'unknown' if attempt is None else attempt}"),
    ]


def uuid(value: str | None) -> Text:
    # The space sets it off from the timers that follow, with no punctuation for a double click to pick up.
    return phrase(f"{value or 'uuid unknown'} ", "dim")


def timeout(job: LeaseView | Breach) -> Text:
    spelled = "timeout unlimited" if job.timeout_seconds == 0 else timer("timeout", job.timeout_seconds)
    return phrase(spelled, "yellow" if job.timeout == "unsafe" else "")
