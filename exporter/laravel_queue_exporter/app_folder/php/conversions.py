"""PHP 8's conversions and comparisons. Those that PHP refuses, or that vary by version, are undecidable."""

import math
import re
from collections.abc import Callable
from typing import TypeVar

from laravel_queue_exporter.app_folder.php.values import (
    Closure,
    Data,
    EnumCase,
    Key,
    PhpArray,
    UndecidableError,
    Value,
    data_of,
)
from laravel_queue_exporter.model.facts import Fact, Known, Unknown

T = TypeVar("T")

INT_MAX = 2**63 - 1
_SPACE = " \t\n\r\v\f"
_NUMBER = re.compile(rf"[{_SPACE}]*([+-]?(?:[0-9]+(\.[0-9]*)?|(\.[0-9]+))([eE][+-]?[0-9]+)?)")
_INT_KEY = re.compile(r"0|-?[1-9][0-9]{0,18}")
_MAX_INT_DIGITS = 40
_PLAIN_FLOATS = (1e-4, 1e14)  # PHP writes others with an exponent


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def from_bytes(content: bytes) -> str:
    """PHP's strings are bytes, so those that are not UTF-8 are kept."""
    return content.decode(errors="surrogateescape")


def in_range(number: float) -> int | float:
    if not -INT_MAX <= number <= INT_MAX:
        raise UndecidableError("a number is out of range")
    return number


def numeric(text: str, *, whole: bool = True) -> int | float | None:
    """The number that a string is, or that it starts with."""
    match = _NUMBER.match(text)
    if not match or (whole and text[match.end() :].strip(_SPACE)):
        return None
    is_float = any(match.groups()[1:]) or len(match[1]) > _MAX_INT_DIGITS
    return in_range(float(match[1]) if is_float else int(match[1]))


def to_bool(data: Data) -> bool:
    if isinstance(data, PhpArray):
        return any(isinstance(entry, Known) for entry in data.entries.values()) or bool(data.exact())
    return data not in {None, 0, "", "0"}


def to_number(data: Data) -> int | float:
    """Converts an operand of arithmetic."""
    if data is None or isinstance(data, int):
        return int(data or 0)
    number = numeric(data, whole=False) if isinstance(data, str) else data
    if not isinstance(number, int | float):
        raise UndecidableError("a number is expected here")
    return number


def to_int(data: Data) -> int:
    if isinstance(data, PhpArray):
        return int(to_bool(data))
    return int(numeric(data, whole=False) or 0) if isinstance(data, str) else int(to_number(data))


def to_float(data: Data) -> float:
    if isinstance(data, str):
        match = _NUMBER.match(data)
        return in_range(float(match[1])) if match else 0.0
    return data if isinstance(data, float) else float(to_int(data))


def to_string(data: Data) -> str:
    if data is None or isinstance(data, bool):
        return "1" if data else ""
    if isinstance(data, float):
        if data and not _PLAIN_FLOATS[0] <= abs(data) < _PLAIN_FLOATS[1] - 1:
            raise UndecidableError("a very large or small number is turned into text")
        return f"{data:.14g}"
    if not isinstance(data, int | str):
        raise UndecidableError("text is expected here")
    return str(data)


def to_key(data: Data) -> Key:
    if isinstance(data, str):
        return int(data) if _INT_KEY.fullmatch(data) and abs(int(data)) <= INT_MAX else data
    return "" if data is None else int(to_number(data))


def identical(left: Data, right: Data) -> bool:
    if isinstance(left, PhpArray) and isinstance(right, PhpArray):
        return list(left.exact()) == list(right.exact()) and all(
            identical(data_of(entry), data_of(right.entries[key])) for key, entry in left.entries.items()
        )
    return type(left) is type(right) and left == right


def compare(left: Data, right: Data) -> int:
    """PHP's `<=>`."""
    if {type(left), type(right)} == {type(None), str}:
        return _order(bool(left), bool(right))
    if any(side is None or isinstance(side, bool) for side in (left, right)):
        return _order(to_bool(left), to_bool(right))
    if any(isinstance(side, PhpArray | EnumCase | Closure) for side in (left, right)):
        raise UndecidableError("arrays or objects are compared")
    one, other = (numeric(side) if isinstance(side, str) else to_number(side) for side in (left, right))
    if one is not None and other is not None:
        return _order(one, other) if type(one) is type(other) else _order(float(one), float(other))
    first, second = to_bytes(to_string(left)), to_bytes(to_string(right))
    return (first > second) - (first < second)


def _order(left: float, right: float) -> int:
    return 0 if left == right else int(math.copysign(1, left - right))


def converted(value: Value, convert: Callable[[Data], T]) -> Fact[T]:
    try:
        return Known(convert(data_of(value)), value.places)
    except UndecidableError as error:
        return Unknown(error.unknown.why, error.unknown.places or value.places)


def as_int(value: Value) -> Fact[int]:
    """Converts as `(int)` does."""
    return converted(value, to_int)


def as_bool(value: Value) -> Fact[bool]:
    return converted(value, to_bool)


def as_text(value: Value) -> Fact[str]:
    """Converts as `(string)` does. A backed enum gives its value, because Laravel accepts it as a name."""
    return converted(value, lambda data: to_string(data.value if isinstance(data, EnumCase) else data))
