"""What Laravel does with a job whose lease has run out, in words."""

from laravel_queue_exporter.model.snapshot import Breach


def next_step_text(breach: Breach) -> str:
    taken = breach.evidence == "reserved_again"
    worker = "A worker has taken it back, and" if taken else "The next worker to poll"
    if breach.next_step == "run_again":
        return f"{worker} runs it again."
    if breach.next_step == "unknown":
        return f"{worker} runs it again or fails it. That depends on the worker's --tries, which is unknown."
    if breach.timeout == "safe":
        return f"{worker} records it as failed, because it has no tries left."
    return f"{worker} records it as failed, because it has no tries left. But it may still be running."
