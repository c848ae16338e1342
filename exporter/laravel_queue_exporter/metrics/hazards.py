"""The metrics of things that can block a queue or its store, other than too few workers."""

from laravel_queue_exporter.metrics.queues import of_queue, split_by

CRASH_LOOPS = of_queue(
    "crash_loop_jobs",
    "Number of jobs whose lease keeps running out, although their timeout does not explain it.",
    lambda q: len(q.crash_loops),
)
ATTEMPTS_USED = of_queue(
    "attempts_used_ratio",
    "Highest attempts value on the queue, divided by the largest value that the column can hold. "
    "It is absent below 100 attempts.",
    lambda q: q.most_attempts.attempts / q.most_attempts.limit if q.most_attempts else None,
    max,
)
RUN_PAST_TIMEOUT = split_by(
    "run_past_timeout_seconds",
    "Run time of a job that passed its timeout and still ended, in seconds. It covers the last hour.",
    ("job_class",),
    lambda q: [((each.job_class,), each.run_past_timeout_seconds) for each in q.job_classes],
    max,
)
LARGEST_PAYLOAD = of_queue(
    "largest_payload_bytes",
    "Size of the largest payload that was reserved or next in line in the last hour, in bytes.",
    lambda q: max(filter(None, (each.largest_payload_bytes for each in q.job_classes)), default=None),
    max,
)
DELAYED_BURST = of_queue(
    "delayed_burst_jobs",
    "Largest number of delayed jobs that become due in the same second, within the next hour. "
    "It is measured only on Redis queues with at least 5,000 delayed jobs.",
    lambda q: q.delayed_burst.jobs if q.delayed_burst else None,
    max,
)

HAZARD_METRICS = (CRASH_LOOPS, ATTEMPTS_USED, RUN_PAST_TIMEOUT, LARGEST_PAYLOAD, DELAYED_BURST)
