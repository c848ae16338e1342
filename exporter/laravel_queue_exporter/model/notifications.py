"""Alerts and notifications. They are also saved to disk, so a new field needs a default or a migration."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from laravel_queue_exporter.model.snapshot import Problem

FORMAT_VERSION = 1


def fingerprint(labels: Mapping[str, str]) -> str:
    """Identifies an open incident, so it must be the same in every process and every release."""
    return _digest(tuple(labels.items()))


@lru_cache(maxsize=4096)  # Each open alert is looked up several times in each evaluation.
def _digest(labels: tuple[tuple[str, str], ...]) -> str:
    return hashlib.sha256(json.dumps(sorted(labels)).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True, kw_only=True)
class TrackedAlert:
    """One alert, from when its condition first holds until it has ended."""

    problem: Problem
    # Set when the store is on this machine, so that the same alert from another machine is a separate one.
    host: str | None = None
    fired: bool = False
    ended_at: float | None = None
    held_seconds: float | None = None  # How much of its hold time has passed, until it fires.
    jobs: tuple[str, ...] = ()  # The uuids that it stands for. In an open group, those that have been sent.
    jobs_sent_at: float = 0  # Only in an open group.
    new_jobs: tuple[str, ...] = ()  # Those that a notification is sent for.

    @property
    def labels(self) -> dict[str, str]:
        host = {"host": self.host} if self.host else {}
        return {
            "alertname": self.problem.name,
            "severity": self.problem.severity,
            **self.problem.labels,
            **host,
        }

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.labels)


@dataclass(frozen=True, slots=True, kw_only=True)
class Notification:
    """One message about one group: all of its open alerts, and those that have just ended."""

    at: float  # Like `jobs_sent_at`, without the steps of the wall clock.
    labels: dict[str, str]
    alerts: tuple[TrackedAlert, ...]

    @property
    def key(self) -> str:
        return fingerprint(self.labels)

    @property
    def firing(self) -> list[TrackedAlert]:
        return [alert for alert in self.alerts if alert.ended_at is None]

    @property
    def resolved(self) -> list[TrackedAlert]:
        return [alert for alert in self.alerts if alert.ended_at is not None]


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedReceiver:
    """One receiver's outbox, and the groups that will be open there once the outbox has been sent."""

    name: str = ""
    open_groups: list[Notification] = field(default_factory=list)
    outbox: list[Notification] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedAlerts:
    """The state file of alerts. Receivers are keyed by a digest, because their URLs and keys are secret."""

    version: int = FORMAT_VERSION
    clock_offset: float = 0  # The steps of the wall clock. Add it to a notification's time.
    evaluated_at: float = 0
    alerts: list[TrackedAlert] = field(default_factory=list)
    receivers: dict[str, SavedReceiver] = field(default_factory=dict)
