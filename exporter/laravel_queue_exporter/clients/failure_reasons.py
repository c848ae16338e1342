"""Works out why a job failed, from the start of the exception that Laravel stored."""

from laravel_queue_exporter.model.snapshot import FailureReason


def failure_reason(exception: str) -> FailureReason:
    name = exception.partition(" ")[0].rstrip(":").removeprefix("Illuminate\\Queue\\")
    if name == "MaxAttemptsExceededException":
        # Before Laravel 10.10 a timeout raised this too, but from another place.
        timed_out = "or run too long" in exception and "markJobAsFailedIfAlreadyExceeds" not in exception
        return "timeout" if timed_out else "max_attempts"
    reasons: dict[str, FailureReason] = {
        "TimeoutExceededException": "timeout",
        "ManuallyFailedException": "manual",
    }
    return reasons.get(name, "exception")
