"""Turns PHP's values into a job's settings."""

import re
from collections.abc import Callable
from typing import TypeVar

from tree_sitter import Node

from laravel_queue_exporter.app_folder.jobs.syntax import (
    METHOD_CALLS,
    argument,
    called_name,
    receiver,
    value_at,
)
from laravel_queue_exporter.app_folder.php import EnumCase, PhpArray, Scope, Value, as_int, as_text, text
from laravel_queue_exporter.model.facts import Fact, Known, Unknown

T = TypeVar("T")

_UNIT_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
_NOW = re.compile(r"([\w\\]+::)?\\?now\(\)")


def is_null(value: Fact[object]) -> bool:
    return isinstance(value, Known) and value.value is None


def optional(value: Value, convert: Callable[[Value], Fact[T]]) -> Fact[T | None]:
    return Known(None) if is_null(value) else convert(value)


def count(value: Value) -> Fact[int]:
    """Reads a whole number. A negative one becomes 0, because both turn a timeout off."""
    number = as_int(value)
    return Known(max(number.value, 0), number.places) if isinstance(number, Known) else number


def name_of(value: Value) -> Fact[str | None]:
    """The name of a queue or a connection, which may be an enum case. An empty name means the default."""
    if isinstance(value, Known) and isinstance(case := value.value, EnumCase) and case.value is None:
        return Known(case.name, value.places)
    name = as_text(value)
    return Known(None) if isinstance(name, Known) and not name.value else name


def backoff_steps(value: Value) -> Fact[tuple[int, ...]]:
    if isinstance(value, Unknown):
        return value
    steps: list[Value] = [value]
    if isinstance(value.value, PhpArray):
        if value.value.uncertainty:
            return value.value.uncertainty
        steps = list(value.value.entries.values())
    elif isinstance(value.value, str):
        steps = [Known(step) for step in value.value.split(",")]
    numbers = list(map(count, steps))
    seconds = tuple(number.value for number in numbers if isinstance(number, Known))
    return next((number for number in numbers if isinstance(number, Unknown)), Known(seconds, value.places))


def seconds_from_now(node: Node, scope: Scope) -> Fact[int]:
    """A number of seconds, or `now()->addMinutes(5)`."""
    if node.type in METHOD_CALLS and _NOW.fullmatch(text(receiver(node))):
        unit = _UNIT_SECONDS.get(called_name(node).removeprefix("add").removesuffix("s"))
        amount = argument(node, 0, "value")
        number = count(value_at(amount, scope)) if amount else Known(1, (scope.file.place(node),))
        if unit and isinstance(number, Known):
            return Known(number.value * unit, number.places)
    return count(value_at(node, scope))
