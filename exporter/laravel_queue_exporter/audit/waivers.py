"""The findings that a team has accepted: ignore entries, which give a reason, and baseline entries."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from laravel_queue_exporter.model.facts import Place
from laravel_queue_exporter.model.findings import Location

IGNORE_FILE = ".queue-audit.yaml"


@dataclass(frozen=True, slots=True, kw_only=True)
class Ignore:
    """One entry of the ignore file. It names a check, or something that cannot be evaluated."""

    place: Place
    reason: str
    check: str | None = None
    unknown: str | None = None
    subject: str | None = None
    file: str | None = None

    def covers(self, location: Location) -> bool:
        if self.subject is not None and not fnmatchcase(location.subject, self.subject.removeprefix("\\")):
            return False
        return self.file is None or fnmatchcase(location.place.file, self.file.removeprefix("./"))


@dataclass(frozen=True, slots=True, order=True)
class BaselineEntry:
    """One subject of a finding. It holds no file or line, so that code can move."""

    check: str
    cause: str
    subject: str
