"""Leases whose end was not seen. This is also a stored format: add fields with defaults."""

from dataclasses import dataclass
from typing import Literal

UnverifiedCause = Literal[
    "not_watched",  # Only the exporter was away.
    "timers_disagree",  # Its stored deadline could not be trusted.
    "store_down",  # The store failed or hung, so its worker may have been unable to end it.
    "taken_again",  # It was not watched, and the job was then seen on a later attempt.
]


@dataclass(frozen=True, slots=True, kw_only=True)
class UnverifiedLease:
    """A lease whose deadline passed while it could not be watched. Its job may have run twice."""

    at: float  # When it was found to be gone.
    uuid: str | None
    job_class: str
    attempt: int | None
    cause: UnverifiedCause

    @property
    def is_suspect(self) -> bool:
        """Most jobs end in time, so a gap of the exporter's is no reason to think that this one did not."""
        return self.cause in {"store_down", "taken_again"}
