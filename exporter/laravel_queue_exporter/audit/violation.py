"""What a check yields, and the wording that checks share."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from laravel_queue_exporter.model.app_workers import Deployment, Worker
from laravel_queue_exporter.model.facts import Place
from laravel_queue_exporter.model.findings import Gap, Location, Numbers

# A framework default stands in no file of the app. This is the file that brings it in.
_FRAMEWORK = Place("composer.json", 1)


@dataclass(frozen=True, slots=True, kw_only=True)
class Violation:
    """One fault at one place. Those of a check that share a cause become one finding."""

    cause: str
    at: Location
    message: str
    fix: str
    numbers: Numbers = field(default_factory=dict)


Seen = Iterator[Violation | Gap]


class _Placed(Protocol):
    @property
    def places(self) -> tuple[Place, ...]: ...


def place_of(*candidates: _Placed | Place) -> Place:
    """The best line to change: the first that any candidate has."""
    places = (place for one in candidates for place in ((one,) if isinstance(one, Place) else one.places))
    return next(places, _FRAMEWORK)


def seconds(number: float) -> str:
    return f"{number:.10g}s"


def limit(timeout: float) -> float:
    """A timeout as a length of time, since 0 means none."""
    return timeout or math.inf


def timeout_text(timeout: float) -> str:
    return f"timeout {seconds(timeout)}" if timeout else "timeout 0 (no limit)"


def worker_title(worker: Worker) -> str:
    kind = "Horizon supervisor" if worker.command == "horizon:supervisor" else "Worker"
    return f"{kind} {worker.name}"


def deployment_title(deployment: Deployment) -> str:
    return f"{deployment.manager} {deployment.path}".strip()
