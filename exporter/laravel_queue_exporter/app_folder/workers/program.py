"""Every kind of worker file is read into programs: command lines, and how they are started and stopped."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from laravel_queue_exporter.model.app_workers import Deployment, Launch, Manager
from laravel_queue_exporter.model.facts import Fact, Known, Place

ONE_PROCESS = Known(1)
NO_STOP_WAIT = "the file does not show how long a stopping worker is given"

# A flag may be this many lines below the start of its command.
_MAX_COMMAND_LINES = 40


@dataclass(frozen=True)
class WorkerFile:
    """A text file. `name` is its path as shown in a Place."""

    path: Path
    name: str
    text: str = field(repr=False)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def place(self, line: int) -> Place:
        return Place(self.name, line)

    def place_of(self, word: str, start: Place) -> Place:
        """The line, at or soon after `start`, that holds the word outside a comment."""
        lines = self.lines[start.line - 1 : start.line + _MAX_COMMAND_LINES]
        for number, line in enumerate(lines, start.line):
            if word in line and not line.lstrip().startswith(("#", ";")):
                return self.place(number)
        return start

    def deployment(self, manager: Manager) -> Deployment:
        """The deployment that all of this manager's files in the same folder belong to."""
        return Deployment(manager, str(Path(self.name).parent))


@dataclass(frozen=True, slots=True, kw_only=True)
class Program:
    """Shell text that may start workers. It is in `file`, at `launch.place`."""

    name: str
    file: WorkerFile
    command: str = field(repr=False)
    launch: Launch
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    processes: Fact[int] = ONE_PROCESS
    directory: str = ""  # Its working directory, if the file says.


class UnreadableError(Exception):
    """A worker file that does not parse. The text never quotes the file."""

    def __init__(self, place: Place, why: str) -> None:
        super().__init__(why)
        self.place = place
