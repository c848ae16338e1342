"""Settings given as flags or `LQE_` variables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.settings.draft import Value
from laravel_queue_exporter.settings.origins import DEFAULT

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Given:
    """The text of one option, and the flag or variable that gave it. Repeats are on lines of their own."""

    text: str = field(repr=False)
    origin: str

    @property
    def on_command_line(self) -> bool:
        return not self.origin.startswith("LQE_")


class Flags:
    """Reads options by name, and collects their mistakes so that all are reported at once."""

    def __init__(self, given: Mapping[str, Given]) -> None:
        self.given = given
        self.mistakes: list[str] = []

    def read(self, name: str, parse: Callable[[str], T]) -> T | None:
        """None when the option is absent or wrong."""
        if name not in self.given:
            return None
        try:
            return parse(self.given[name].text)
        except SettingsError as error:
            self.mistakes.append(f"{self.origin(name)}: {error}")
            return None

    def value(self, name: str, parse: Callable[[str], object]) -> Value | None:
        found = self.read(name, parse)
        return None if found is None else Value(found, self.origin(name))

    def origin(self, name: str) -> str:
        return self.given[name].origin if name in self.given else DEFAULT

    def refuse_without(self, name: str, needed: str) -> None:
        """A variable may be meant for another command, so only a flag is refused."""
        if name in self.given and self.given[name].on_command_line:
            self.mistakes.append(f"{self.origin(name)}: needs {needed}")
