"""The log that the test app's workers write: what really happened, to judge the exporter by."""

import json
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Event:
    """One line of the log. tests/laravel-app/app/TruthLog.php describes the events."""

    event: str
    uuid: str
    attempt: int
    queue: str
    pid: int
    time: float  # On the true clock, whatever the worker's says.
    deadline: int | None  # As stored, so on the worker's clock.
    outcome: str | None


@dataclass(frozen=True, kw_only=True)
class Lease:
    """One reservation of one job."""

    uuid: str
    attempt: int
    deadline: int
    ended_at: float | None  # None while it is held, and for good if the worker died.

    @property
    def key(self):
        return self.uuid, self.attempt


def read_events(path):
    text = path.read_text() if path.exists() else ""
    # Whatever follows the last newline is still being written.
    return [Event(**json.loads(line)) for line in text.split("\n")[:-1]]


def leases_of(events):
    ends = {(event.uuid, event.attempt): event.time for event in events if event.event == "lease_ended"}
    return [
        Lease(
            uuid=event.uuid,
            attempt=event.attempt,
            deadline=event.deadline,
            ended_at=ends.get((event.uuid, event.attempt)),
        )
        for event in events
        if event.event == "reserved"
    ]
