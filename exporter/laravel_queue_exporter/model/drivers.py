"""Laravel's queue drivers, and what each one shows to an observer."""

from dataclasses import dataclass
from typing import Literal

Driver = Literal["redis", "database", "sqs", "beanstalkd"]
# What the timestamp of a stored lease marks: when it runs out, or when it began.
LeaseStamp = Literal["deadline", "start"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Capabilities:
    """What one driver can show. Code asks this record, and never tests the driver's name."""

    lease_stamp: LeaseStamp | None = None  # None: the store does not list its leases.
    why_breaches_are_hidden: str | None = None
    has_prefixes: bool = False  # Several apps can share one store, each under a key prefix.
    counts_every_queue: bool = False  # A count includes the queues that it was not asked about.
    configured_queues_only: bool = False  # No queue is monitored unless the settings name it.
    library: str | None = None  # The package that the extra with the driver's name installs.


CAPABILITIES: dict[Driver, Capabilities] = {
    "redis": Capabilities(lease_stamp="deadline", has_prefixes=True),
    "database": Capabilities(lease_stamp="start", counts_every_queue=True),
    "sqs": Capabilities(
        why_breaches_are_hidden="SQS shows them only to the worker that receives the message.",
        # Each call is paid for, and an account holds other systems' queues too.
        configured_queues_only=True,
        library="boto3",
    ),
    "beanstalkd": Capabilities(counts_every_queue=True, library="greenstalk"),
}
