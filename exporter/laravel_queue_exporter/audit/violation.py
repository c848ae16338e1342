"""What a check yields, and the wording that checks share."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from laravel_queue_exporter.model.app_workers import Deployment, Worker
from laravel_queue_exporter.model.facts import Place
from laravel_queue_exporter.model.findings import Gap, Location, Numbers

# A framework default is in none of the app's files, so it is reported at the file that requires Laravel.
_FRAMEWORK = Place("composer.json", 1)


@dataclass(frozen=True, slots=True, kw_only=True)
class Violation:
    """One problem at one place. A check's violations with the same cause become one finding.

    Baseline files match on `cause` and `at.subject`, so their wording must not change.
    """

    cause: str
    at: Location
    message: str
    fix: str
    numbers: Numbers = field(default_factory=dict)


CheckResults = Iterator[Violation | Gap]


class _Placed(Protocol):
    @property
    def places(self) -> tuple[Place, ...]: ...


def place_of(*candidates: _Placed | Place) -> Place:
    """The best line to change: the first place of the first candidate that has one."""
    places = (place for one in candidates for place in ((one,) if isinstance(one, Place) else one.places))
    return next(places, _FRAMEWORK)


def seconds(number: float) -> str:
    return f"{number:.10g}s"


def max_run_seconds(timeout: float) -> float:
    """The longest time that a timeout allows. A timeout of 0 is unlimited."""
    return timeout or math.inf


def timeout_text(timeout: float) -> str:
    return f"timeout {seconds(timeout)}" if timeout else "timeout 0 (no limit)"


def worker_title(worker: Worker) -> str:
    kind = "Horizon supervisor" if worker.command == "horizon:supervisor" else "Worker"
    return f"{kind} {worker.name}"


def deployment_title(deployment: Deployment) -> str:
    return f"{deployment.manager} {deployment.path}".strip()
