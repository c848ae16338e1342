"""What is read of horizon, and what is shown."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class HorizonView:
    """One application's part of the snapshot."""

    application: str


@dataclass(frozen=True, slots=True, kw_only=True)
class HorizonMemory:
    """What outlives a restart. This is a stored format: add fields with defaults."""
