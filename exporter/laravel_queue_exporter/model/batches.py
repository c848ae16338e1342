"""What is read of batches, and what is shown."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchesView:
    """One application's part of the snapshot."""

    application: str


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchesMemory:
    """What outlives a restart. This is a stored format: add fields with defaults."""
