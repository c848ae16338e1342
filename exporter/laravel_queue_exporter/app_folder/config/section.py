"""A view of one config array, for reading it the way that Laravel's connectors do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from laravel_queue_exporter.app_folder.php import PhpArray, Value, as_bool, as_int, as_text, lookup
from laravel_queue_exporter.app_folder.php.array_functions import merge
from laravel_queue_exporter.app_folder.php.conversions import to_key
from laravel_queue_exporter.app_folder.php.values import (
    Key,
    Scalar,
    UndecidableError,
    array_in,
    places_of,
)
from laravel_queue_exporter.model.facts import Fact, Known, Place, Unknown

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Section:
    """A config value that may be absent or Unknown. Each reader takes null as absent, as `??` does."""

    value: Value | None

    def __getitem__(self, key: Key | Fact[str]) -> "Section":
        if isinstance(key, Unknown):
            return Section(key)
        name = to_key(key.value) if isinstance(key, Known) else key
        return Section(self.value and lookup(self.value, name))

    def __or__(self, other: "Section") -> "Section":
        """PHP's `??`."""
        return self if self.is_set else other

    @property
    def is_set(self) -> bool:
        """Also true if it is Unknown."""
        return isinstance(self.value, Unknown) or (self.value is not None and self.value.value is not None)

    @property
    def array(self) -> PhpArray | None:
        return array_in(self.value)

    @property
    def places(self) -> tuple[Place, ...]:
        return places_of(self.value)

    def _or(self, default: Scalar) -> Value:
        return self.value if self.value and self.is_set else Known(default, self.places)

    def text(self, default: str = "") -> Fact[str]:
        return as_text(self._or(default))

    def filled_text(self, default: Fact[str]) -> Fact[str]:
        """PHP's `?:`."""
        found = self.text()
        return default if isinstance(found, Known) and found.value in {"", "0"} else found

    def number(self, default: int) -> Fact[int]:
        return as_int(self._or(default))

    def flag(self, *, default: bool = False) -> Fact[bool]:
        return as_bool(self._or(default))

    def entries(self) -> Fact[Mapping[str, "Section"]]:
        """Those that may be there, unless there may be others."""
        if isinstance(self.value, Unknown):
            return self.value
        array = self.array or PhpArray({})
        if array.doubt and array.open:
            return array.doubt
        return Known({str(key): Section(entry) for key, entry in array.entries.items()}, self.places)

    def texts(self) -> Fact[tuple[str, ...]]:
        """A list, or one string with commas."""

        def read() -> tuple[str, ...]:
            items = [Section(entry) for entry in self.array.exact().values()] if self.array else [self]
            pieces = (piece.strip() for item in items for piece in sure(item.text()).split(","))
            return tuple(filter(None, pieces))

        return attempt(read, self.value)

    def under(self, other: "Section") -> "Section":
        """As `array_merge` gives. What is not an array adds nothing."""
        layers = [part.value for part in (self, other) if part.array or isinstance(part.value, Unknown)]
        return Section(Known(merge(*filter(None, layers), renumber=False), self.places))


def section_of(entries: Mapping[str, Scalar], places: tuple[Place, ...]) -> Section:
    return Section(Known(PhpArray({key: Known(item, places) for key, item in entries.items()}), places))


def sure(fact: Fact[T]) -> T:
    """For use inside `attempt`."""
    if isinstance(fact, Unknown):
        raise UndecidableError(fact)
    return fact.value


def attempt(read: Callable[[], T], *sources: Fact[object] | None) -> Fact[T]:
    """The result, placed at its sources, or the first Unknown that it needed."""
    try:
        return Known(read(), places_of(*sources))
    except UndecidableError as error:
        return Unknown(error.unknown.why, error.unknown.places or places_of(*sources))


def joined(*pieces: Fact[str]) -> Fact[str]:
    return attempt(lambda: "".join(map(sure, pieces)), *pieces)


def as_name(name: Fact[str]) -> Fact[str]:
    """Names are printed, so a URL typed in the place of one must not pass, with its password."""
    if isinstance(name, Known) and "://" in name.value:
        return Unknown("a URL stands where a name is expected", name.places)
    return name
