"""The operators and casts that need only their operands' values."""

import math
import operator
from collections.abc import Callable

from laravel_queue_exporter.app_folder.php.conversions import (
    compare,
    from_bytes,
    identical,
    in_range,
    to_bool,
    to_bytes,
    to_float,
    to_int,
    to_number,
    to_string,
)
from laravel_queue_exporter.app_folder.php.values import Data, PhpArray, UndecidableError
from laravel_queue_exporter.model.facts import Known

_MAX_EXPONENT = 64


def _add(left: Data, right: Data) -> Data:
    if not (isinstance(left, PhpArray) and isinstance(right, PhpArray)):
        return in_range(to_number(left) + to_number(right))
    entries = {key: left.get(key) or right.entries[key] for key in {**left.entries, **right.entries}}
    return PhpArray(entries, left.uncertainty or right.uncertainty, is_open=left.open or right.open)


def _divide(left: Data, right: Data) -> Data:
    dividend, divisor = to_number(left), to_number(right)
    if not divisor:
        raise UndecidableError("it divides by zero")
    if isinstance(dividend, int) and isinstance(divisor, int) and dividend % divisor == 0:
        return dividend // divisor
    return in_range(float(dividend) / float(divisor))


def _remainder(left: Data, right: Data) -> int:
    dividend, divisor = int(to_number(left)), int(to_number(right))
    if not divisor:
        raise UndecidableError("it divides by zero")
    return abs(dividend) % abs(divisor) * int(math.copysign(1, dividend))


def _power(left: Data, right: Data) -> Data:
    base, exponent = to_number(left), to_number(right)
    if not (isinstance(base, int) and isinstance(exponent, int) and 0 <= exponent <= _MAX_EXPONENT):
        raise UndecidableError("a power is not a whole number")
    return in_range(base**exponent)


def _bitwise(combine: Callable[[int, int], int]) -> Callable[[Data, Data], Data]:
    def apply(left: Data, right: Data) -> Data:
        if not (isinstance(left, int) and isinstance(right, int)):
            raise UndecidableError("a whole number is expected here")
        return combine(int(left), int(right))

    return apply


def _to_array(data: Data) -> PhpArray:
    if isinstance(data, PhpArray):
        return data
    to_string(data)  # refuses objects
    return PhpArray.of([] if data is None else [Known(data)])


BINARY: dict[str, Callable[[Data, Data], Data]] = {
    ".": lambda left, right: from_bytes(to_bytes(to_string(left) + to_string(right))),
    "+": _add,
    "-": lambda left, right: in_range(to_number(left) - to_number(right)),
    "*": lambda left, right: in_range(to_number(left) * to_number(right)),
    "/": _divide,
    "%": _remainder,
    "**": _power,
    "|": _bitwise(operator.or_),
    "&": _bitwise(operator.and_),
    "===": identical,
    "!==": lambda left, right: not identical(left, right),
    "==": lambda left, right: compare(left, right) == 0,
    "!=": lambda left, right: compare(left, right) != 0,
    "<>": lambda left, right: compare(left, right) != 0,
    "<": lambda left, right: compare(left, right) < 0,
    "<=": lambda left, right: compare(left, right) <= 0,
    ">": lambda left, right: compare(left, right) > 0,
    ">=": lambda left, right: compare(left, right) >= 0,
    "<=>": compare,
    "xor": lambda left, right: to_bool(left) != to_bool(right),
}

UNARY: dict[str, Callable[[Data], Data]] = {
    "!": lambda data: not to_bool(data),
    "-": lambda data: to_number(data) * -1,
    "+": to_number,
}

CASTS: dict[str, Callable[[Data], Data]] = {
    "int": to_int,
    "integer": to_int,
    "bool": to_bool,
    "boolean": to_bool,
    "float": to_float,
    "double": to_float,
    "string": to_string,
    "array": _to_array,
}
