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
    """A config value that may be absent or Unknown. Every method treats null as absent, as `??` does."""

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
        """Whether the value is present and not null. An Unknown value counts as set."""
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

    def non_empty_text(self, default: Fact[str]) -> Fact[str]:
        """PHP's `?:`."""
        found = self.text()
        return default if isinstance(found, Known) and found.value in {"", "0"} else found

    def number(self, default: int) -> Fact[int]:
        return as_int(self._or(default))

    def flag(self, *, default: bool = False) -> Fact[bool]:
        return as_bool(self._or(default))

    def entries(self) -> Fact[Mapping[str, "Section"]]:
        """The entries that may be present. Unknown if the array may also have other keys."""
        if isinstance(self.value, Unknown):
            return self.value
        array = self.array or PhpArray({})
        if array.uncertainty and array.open:
            return array.uncertainty
        return Known({str(key): Section(entry) for key, entry in array.entries.items()}, self.places)

    def texts(self, *, trim: bool = True) -> Fact[tuple[str, ...]]:
        """Reads a list of strings, or one comma-separated string."""

        def read() -> tuple[str, ...]:
            items = [Section(entry) for entry in self.array.exact().values()] if self.array else [self]
            pieces = (piece for item in items for piece in require(item.text()).split(","))
            return tuple(filter(None, map(str.strip, pieces) if trim else pieces))

        return try_read(read, self.value)

    def overridden_by(self, other: "Section") -> "Section":
        """Merges as `array_merge` does, so `other` wins. A value that is not an array adds nothing."""
        layers = [part.value for part in (self, other) if part.array or isinstance(part.value, Unknown)]
        return Section(Known(merge(*filter(None, layers), renumber=False), self.places))


def section_of(entries: Mapping[str, Scalar], places: tuple[Place, ...]) -> Section:
    return Section(Known(PhpArray({key: Known(item, places) for key, item in entries.items()}), places))


def require(fact: Fact[T]) -> T:
    """The fact's value. If it is unknown, this raises an error that `try_read` catches."""
    if isinstance(fact, Unknown):
        raise UndecidableError(fact)
    return fact.value


def try_read(read: Callable[[], T], *sources: Fact[object] | None) -> Fact[T]:
    """Returns the result of `read` with the places of `sources`, or the first Unknown that it needed."""
    try:
        return Known(read(), places_of(*sources))
    except UndecidableError as error:
        return Unknown(error.unknown.why, error.unknown.places or places_of(*sources))


def joined(*pieces: Fact[str]) -> Fact[str]:
    return try_read(lambda: "".join(map(require, pieces)), *pieces)


def as_name(name: Fact[str]) -> Fact[str]:
    """Refuses a URL that is given as a name, because names are printed and a URL may hold a password."""
    if isinstance(name, Known) and "://" in name.value:
        return Unknown("a URL stands where a name is expected", name.places)
    return name
