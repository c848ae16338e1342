"""A value from an app's files with its location, or the reason why it is unknown."""

from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True, slots=True, order=True)
class Place:
    """A line of a file. The path is relative to the app's folder if the file is inside it."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Known(Generic[T_co]):
    """A value. Its places are where to change it, best first. A framework default has none."""

    value: T_co
    places: tuple[Place, ...] = ()


@dataclass(frozen=True, slots=True)
class Unknown:
    """A value that cannot be known without running the app. It never counts as a pass."""

    why: str
    places: tuple[Place, ...] = ()


Fact = Known[T_co] | Unknown


def value_of(fact: Fact[T]) -> T | None:
    """The value, or None if it is unknown."""
    return fact.value if isinstance(fact, Known) else None
