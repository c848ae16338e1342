"""What a simulated worker needs from a queue driver."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True, kw_only=True)
class Reservation:
    """A job that a worker has reserved."""

    queue: str
    payload: str  # The payload before the pop, which is the form that `failed_jobs` keeps.
    attempt: int
    receipt: int | str  # How the store finds the reservation again: a row id or a set member.


class QueueDriver(Protocol):
    """One of Laravel's queue drivers. Safe to share between threads."""

    def push(self, queue: str, payload: Mapping[str, object], delay: int | None = None) -> None: ...

    def pop(self, queue: str) -> Reservation | None:
        """Reserves the next job for `retry_after` seconds. A job with an expired lease can be taken."""

    def delete(self, job: Reservation) -> None: ...

    def release(self, job: Reservation, delay: int) -> None: ...

    def size(self, queue: str) -> int: ...
