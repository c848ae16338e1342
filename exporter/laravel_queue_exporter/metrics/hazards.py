"""What can block a queue or its store, other than a lack of workers."""

from laravel_queue_exporter.metrics.queues import of_queue, split_by

CRASH_LOOPS = of_queue(
    "crash_loop_jobs",
    "Jobs whose lease keeps running out, though their timeout does not explain that.",
    lambda q: len(q.crash_loops),
)
ATTEMPTS_USED = of_queue(
    "attempts_used_ratio",
    "The most attempts of any row over what the column holds. Absent below 100 attempts.",
    lambda q: q.most_attempts.attempts / q.most_attempts.limit if q.most_attempts else None,
    max,
)
RUN_PAST_TIMEOUT = split_by(
    "run_past_timeout_seconds",
    "The time of a run, in the last hour, that outlived its timeout and still ended.",
    ("job_class",),
    lambda q: [((each.job_class,), each.run_past_timeout_seconds) for each in q.job_classes],
    max,
)
LARGEST_PAYLOAD = of_queue(
    "largest_payload_bytes",
    "The largest payload that was reserved or next in line in the last hour.",
    lambda q: max(filter(None, (each.largest_payload_bytes for each in q.job_classes)), default=None),
    max,
)
DELAYED_BURST = of_queue(
    "delayed_burst_jobs",
    "The most delayed jobs that fall due in one second of the next hour. Redis, from 5,000 delayed jobs.",
    lambda q: q.delayed_burst.jobs if q.delayed_burst else None,
    max,
)

HAZARD_METRICS = (CRASH_LOOPS, ATTEMPTS_USED, RUN_PAST_TIMEOUT, LARGEST_PAYLOAD, DELAYED_BURST)
