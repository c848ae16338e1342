"""Reads the settings that are given as flags or `LQE_` variables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.settings.drafts.setting import Setting
from laravel_queue_exporter.settings.origins import DEFAULT
from laravel_queue_exporter.settings.secret_file import read_secret
from laravel_queue_exporter.settings.values import parse_path

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Given:
    """The text of one option, and the flag or variable that gave it. A repeated flag has one line each."""

    text: str = field(repr=False)
    origin: str
    in_file: bool = False  # The text is then the path of a file that holds the value.

    @property
    def on_command_line(self) -> bool:
        return not self.origin.startswith("LQE_")


class Flags:
    """Reads options by name, and collects their mistakes so that all are reported at once."""

    def __init__(self, given: Mapping[str, Given]) -> None:
        self.given = given
        self._mistakes: list[str] = []

    def read(self, name: str, parse: Callable[[str], T]) -> T | None:
        """None when the option is absent or wrong."""
        if (option := self.given.get(name)) is None:
            return None
        try:
            return parse(read_secret(parse_path(option.text)) if option.in_file else option.text)
        except SettingsError as error:
            self.refuse(f"{self.origin(name)}: {error}")
            return None

    def setting(self, name: str, parse: Callable[[str], T]) -> Setting[T] | None:
        """Like `read`, with the flag or variable as the value's origin."""
        value = self.read(name, parse)
        return None if value is None else Setting(value, self.origin(name))

    def refuse(self, message: str) -> None:
        self._mistakes.append(message)

    def raise_mistakes(self) -> None:
        if self._mistakes:
            raise SettingsError("\n".join(self._mistakes))

    def origin(self, name: str) -> str:
        return self.given[name].origin if name in self.given else DEFAULT

    def refuse_without(self, name: str, needed: str) -> None:
        """A variable may be meant for another command, so only a flag is refused."""
        if name in self.given and self.given[name].on_command_line:
            self.refuse(f"{self.origin(name)}: needs {needed}")
