"""PHP's values, as facts. An array can be known while some of its entries are not."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from laravel_queue_exporter.model.facts import Known, Place, Unknown

Key: TypeAlias = int | str
Scalar: TypeAlias = bool | int | float | str | None
Data: TypeAlias = "Scalar | PhpArray | EnumCase | Closure"
Value: TypeAlias = Known[Data] | Unknown

_MAX_PLACES = 6


class UndecidableError(Exception):
    """The result cannot be known. The text never quotes a value, which may be a secret."""

    def __init__(self, cause: str | Unknown) -> None:
        self.unknown = Unknown(cause) if isinstance(cause, str) else cause
        super().__init__(self.unknown.why)


@dataclass(frozen=True, slots=True, repr=False)
class FromEnv(Known[Data]):
    """The result of `env()`: either the variable's value or the default."""

    variable: str = ""
    is_set: bool = False
    cast: bool = False

    def __repr__(self) -> str:
        return f"FromEnv({self.variable})"


@dataclass(frozen=True, slots=True)
class EnumCase:
    """One case of an enum. `value` is None unless the enum is backed."""

    enum: str
    name: str
    value: int | str | None


@dataclass(frozen=True, slots=True)
class Closure:
    """A function that an expression made."""

    call: Callable[[list[Value]], Value]


class PhpArray:
    """An ordered map that is never changed.

    With `uncertainty`, the order is unknown and an Unknown entry may be absent. If it is also `open`,
    there may be any other key.
    """

    __slots__ = ("depth", "entries", "open", "total_entries", "uncertainty")

    def __init__(
        self, entries: Mapping[Key, Value], uncertainty: Unknown | None = None, *, is_open: bool = False
    ) -> None:
        self.entries = entries
        self.uncertainty = uncertainty
        self.open = is_open
        inner = [array for value in entries.values() if (array := array_in(value))]
        self.total_entries: int = len(entries) + sum(array.total_entries for array in inner)
        self.depth: int = 1 + max((array.depth for array in inner), default=0)

    @classmethod
    def of(cls, values: Iterable[Value]) -> "PhpArray":
        return cls(dict(enumerate(values)))

    def get(self, key: Key) -> Value | None:
        """The entry, or None if the key is certainly absent."""
        return self.entries.get(key, self.uncertainty if self.open else None)

    def exact(self) -> Mapping[Key, Value]:
        """The entries, for a caller that needs every key and their order."""
        if self.uncertainty:
            raise UndecidableError(self.uncertainty)
        return self.entries

    def with_entries(self, entries: Mapping[Key, Value]) -> "PhpArray":
        return PhpArray(entries, self.uncertainty, is_open=self.open)


class ArrayBuilder:
    """Builds an array in the same order as PHP, so an unknown key affects only what it may overwrite."""

    def __init__(self, start: PhpArray | None = None) -> None:
        self._entries = dict(start.entries) if start else {}
        self._uncertainty = start.uncertainty if start else None
        self._open = start.open if start else False
        self._next = 1 + max((key for key in self._entries if isinstance(key, int)), default=-1)

    def put(self, key: Key, value: Value) -> None:
        # The index that follows a negative key changed in PHP 8.3.
        if isinstance(key, int):
            self._next = key + 1 if key < 0 and self._next == 0 else max(self._next, key + 1)
        self._entries[key] = value

    def append(self, value: Value) -> None:
        if self._next < 0 or (self._next == 0 and any(isinstance(key, int) for key in self._entries)):
            raise UndecidableError("the next index depends on the version of PHP")
        if self._uncertainty:
            self._open = True
        else:
            self.put(self._next, value)

    def overwrite_any(self, cause: Unknown) -> None:
        self._entries = dict.fromkeys(self._entries, cause)
        self._uncertainty, self._open = cause, True

    def merge(self, value: Value, *, renumber: bool) -> None:
        """Merges as `array_merge` and `...` do or, without renumbering, as `array_replace` does."""
        if isinstance(value, Unknown):
            self.overwrite_any(value)
            return
        array = array_of(value)
        if array.uncertainty and array.open:
            self.overwrite_any(array.uncertainty)
        self._uncertainty = self._uncertainty or array.uncertainty
        for key, entry in array.entries.items():
            if renumber and isinstance(key, int):
                self.append(entry)
            else:
                self.put(key, entry)

    def build(self) -> PhpArray:
        return PhpArray(self._entries, self._uncertainty, is_open=self._open)


def data_of(value: Value) -> Data:
    if isinstance(value, Unknown):
        raise UndecidableError(value)
    return value.value


def array_in(value: Value | None) -> PhpArray | None:
    return value.value if isinstance(value, Known) and isinstance(value.value, PhpArray) else None


def array_of(value: Value) -> PhpArray:
    data = data_of(value)
    if not isinstance(data, PhpArray):
        raise UndecidableError(Unknown("an array is expected here", value.places))
    return data


def lookup(value: Value, *keys: Key) -> Value | None:
    """The entry under nested keys, or None if it is certainly absent."""
    for key in keys:
        if isinstance(value, Unknown):
            return value
        entry = value.value.get(key) if isinstance(value.value, PhpArray) else None
        if entry is None:
            return None
        value = entry
    return value


def places_of(*sources: Known[object] | Unknown | None) -> tuple[Place, ...]:
    places = dict.fromkeys(place for source in sources if source for place in source.places)
    return tuple(places)[:_MAX_PLACES]


def also_at(value: Value, places: tuple[Place, ...]) -> Value:
    return replace(value, places=places_of(value, Known(None, places)))


def either(first: Value, second: Value, uncertainty: Unknown) -> Value:
    """Merges two possible values. The parts on which they differ become `uncertainty`."""
    if first is second or isinstance(first, Unknown):
        return first
    if isinstance(second, Unknown):
        return second
    one, other = first.value, second.value
    if isinstance(one, PhpArray) and isinstance(other, PhpArray):
        entries = {
            key: either(one.get(key) or uncertainty, other.get(key) or uncertainty, uncertainty)
            for key in {**one.entries, **other.entries}
        }
        shape = (
            one.uncertainty
            or other.uncertainty
            or (None if list(one.entries) == list(other.entries) else uncertainty)
        )
        return Known(PhpArray(entries, shape, is_open=one.open or other.open), first.places)
    return first if type(one) is type(other) and one == other else uncertainty
