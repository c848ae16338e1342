"""One value, and where it came from."""

from dataclasses import dataclass, field
from typing import Generic, TypeGuard, TypeVar

from laravel_queue_exporter.model.facts import Fact, Unknown
from laravel_queue_exporter.settings.origins import DEFAULT, describe_places

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True, slots=True)
class Setting(Generic[T_co]):
    """A value that the user gave or, with `from_app`, one that the app's own files gave."""

    value: T_co = field(repr=False)
    origin: str
    from_app: bool = False


# Unknown: the app sets it, but its files do not show the value. None: nothing sets it.
MaybeSetting = Setting[T_co] | Unknown | None


def setting_of(fact: Fact[T]) -> Setting[T] | Unknown:
    if isinstance(fact, Unknown):
        return fact
    return Setting(fact.value, describe_places(fact.places), from_app=True)


def known(setting: MaybeSetting[T]) -> T | None:
    """The value, or None if it is unknown or not set."""
    return setting.value if isinstance(setting, Setting) else None


def is_given(setting: MaybeSetting[T]) -> TypeGuard[Setting[T]]:
    """Whether the user gave it, in a flag, a variable or the config file."""
    return isinstance(setting, Setting) and not setting.from_app


def origin_of(setting: MaybeSetting[object]) -> str:
    if isinstance(setting, Unknown):
        return describe_places(setting.places)
    return setting.origin if setting else DEFAULT
