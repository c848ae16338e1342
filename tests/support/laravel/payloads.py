"""Job payloads in Laravel's format."""

import json
import uuid

JOB_CLASS = "App\\Jobs\\SendInvoice"
# Stands for an application's private data, which no output may show.
JOB_SECRET = "private-job-data"


def payload(job_class=JOB_CLASS, *, timeout=None, tries=None, created_at=None, **fields):
    """A payload as a dict. Older Laravels store no `createdAt`. `fields` add or replace keys."""
    command = f'O:{len(job_class)}:"{job_class}":1:{{s:4:"note";s:{len(JOB_SECRET)}:"{JOB_SECRET}";}}'
    return {
        "uuid": str(uuid.uuid4()),
        "displayName": job_class,
        "job": "Illuminate\\Queue\\CallQueuedHandler@call",
        "maxTries": tries,
        "maxExceptions": None,
        "failOnTimeout": False,
        "backoff": None,
        "timeout": timeout,
        "retryUntil": None,
        "data": {"commandName": job_class, "command": command},
        **({} if created_at is None else {"createdAt": int(created_at)}),
        **fields,
    }


def encode(job):
    """The stored text of a payload. Text and bytes pass unchanged, for payloads that are broken."""
    return job if isinstance(job, str | bytes) else json.dumps(job, separators=(",", ":"))
