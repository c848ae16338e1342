"""Leases whose end was not seen. This is also a stored format: add fields with defaults."""

from dataclasses import dataclass
from typing import Literal

# Only the exporter was away; the store failed or hung; or the job was then seen on a later attempt.
UnverifiedCause = Literal["not_watched", "store_down", "taken_again"]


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
        return self.cause != "not_watched"
