"""The payloads of every workload."""

import time

from tests.support.laravel.payloads import encode, payload

JOB_CLASSES = 12
SERIAL_DIGITS = 12
_UUID_START = "00000000-0000-4000-8000-"


def around_serial(job):
    """A job's text before and after the end of its uuid, so that a server can make copies by itself."""
    head, start, tail = encode(job | {"uuid": _UUID_START}).partition(_UUID_START)
    return head + start, tail


def templates(run, size=700, **fields):
    """`around_serial` of a job of each class, with a timeout that is safe."""
    jobs = [
        payload(f"App\\Jobs\\Job{number}", timeout=run.retry_after - 1, created_at=time.time(), **fields)
        for number in range(JOB_CLASSES)
    ]
    for job in jobs:
        job["data"]["command"] += "x" * (size - len(encode(job)))
    return [around_serial(job) for job in jobs]
