"""The pure functions of PHP and Laravel that config files use, by name in lower case.

Each takes its arguments as values, and gives a value or plain data.
"""

import base64
import math
import re
from collections.abc import Callable
from functools import partial
from urllib.parse import unquote_to_bytes

from laravel_queue_exporter.app_folder.php import array_functions as arrays
from laravel_queue_exporter.app_folder.php.constants import (
    BUILT_IN,
    FILTER_BOOL,
    FILTER_INT,
    FILTER_NULL_ON_FAILURE,
)
from laravel_queue_exporter.app_folder.php.conversions import (
    from_bytes,
    numeric,
    to_bool,
    to_bytes,
    to_float,
    to_int,
    to_number,
    to_string,
)
from laravel_queue_exporter.app_folder.php.operators import BINARY
from laravel_queue_exporter.app_folder.php.scope import MAX_STRING_LENGTH
from laravel_queue_exporter.app_folder.php.slug import slug
from laravel_queue_exporter.app_folder.php.urls import URL_PARTS, decode_json, parse_url
from laravel_queue_exporter.app_folder.php.values import (
    Closure,
    Data,
    PhpArray,
    UndecidableError,
    Value,
    array_of,
    data_of,
    places_of,
)
from laravel_queue_exporter.model.facts import Known, Unknown

_NULL, _ZERO, _HYPHEN = Known(None), Known(0), Known("-")
_WHITESPACE = Known(" \t\n\r\0\v")
_BOOLEAN_WORDS = dict.fromkeys(("1", "true", "on", "yes"), True) | dict.fromkeys(
    ("0", "false", "off", "no", ""), False
)


def _text(value: Value) -> str:
    return to_string(data_of(value))


def _bytes(value: Value) -> bytes:
    return to_bytes(_text(value))


def _int(value: Value) -> int:
    return int(to_number(data_of(value)))


def _unsupported(name: str) -> UndecidableError:
    return UndecidableError(f"{name}() is not evaluated with these arguments")


def _within_limit(length: int) -> None:
    if length > MAX_STRING_LENGTH:
        raise UndecidableError(f"a string is over the limit of {MAX_STRING_LENGTH:,} characters")


def _callback(value: Value) -> Closure:
    data = data_of(value)
    if isinstance(data, Closure):
        return data
    if not isinstance(data, str) or data not in {"trim", "intval", "strval", "strlen", "strtolower"}:
        raise UndecidableError("a callback is not evaluated")
    function = FUNCTIONS[data]

    def call(values: list[Value]) -> Value:
        result = function(*values)
        return result if isinstance(result, Known | Unknown) else Known(result, places_of(*values))

    return Closure(call)


def _array_filter(array: Value, callback: Value = _NULL) -> PhpArray:
    if data_of(callback) is None:
        return arrays.filtered(array, lambda entry: entry)
    return arrays.filtered(array, lambda entry: _callback(callback).call([entry]))


def _explode(separator: Value, subject: Value, limit: Value | None = None) -> PhpArray:
    if not _text(separator) or (limit and _int(limit) < 1):
        raise _unsupported("explode")
    pieces = _bytes(subject).split(_bytes(separator), _int(limit) - 1 if limit else -1)
    return PhpArray.of(Known(from_bytes(piece), subject.places) for piece in pieces)


def _implode(separator: Value, array: Value) -> str:
    pieces = [to_string(item) for item in arrays.items(array)]
    _within_limit(sum(map(len, pieces)) + len(pieces) * len(_text(separator)))
    return _text(separator).join(pieces)


def _trim(strip: Callable[[bytes, bytes], bytes], subject: Value, characters: Value = _WHITESPACE) -> str:
    if ".." in _text(characters):
        raise _unsupported("trim")
    return from_bytes(strip(_bytes(subject), _bytes(characters)))


def _str_replace(search: Value, replacement: Value, subject: Value) -> str:
    scanned_once = data_of(search)
    result, new = _bytes(subject), _bytes(replacement)
    for item in arrays.items(search) if isinstance(scanned_once, PhpArray) else [scanned_once]:
        if old := to_bytes(to_string(item)):
            _within_limit(len(result) + result.count(old) * len(new))
            result = result.replace(old, new)
    return from_bytes(result)


def _substr(subject: Value, offset: Value, length: Value = _NULL) -> str:
    rest = _bytes(subject)[_int(offset) :]
    return from_bytes(rest if data_of(length) is None else rest[: _int(length)])


def _strpos(haystack: Value, needle: Value) -> Data:
    index = _bytes(haystack).find(_bytes(needle))
    return False if index < 0 else index


def _sprintf(template: Value, *values: Value) -> str:
    left = list(values)

    def fill(match: re.Match[str]) -> str:
        if match[1] == "%":
            return "%"
        if match[1] not in {"s", "d"} or not left:
            raise _unsupported("sprintf")
        return _text(left.pop(0)) if match[1] == "s" else str(to_int(data_of(left.pop(0))))

    return re.sub(r"%(.?)", fill, _text(template))


def _filter_var(subject: Value, kind: Value, flags: Value = _ZERO) -> Data:
    word = _text(subject).strip(" \t\n\r\v").lower()
    if data_of(kind) not in {FILTER_BOOL, FILTER_INT} or data_of(flags) not in {0, FILTER_NULL_ON_FAILURE}:
        raise _unsupported("filter_var")
    failure = None if data_of(flags) else False
    if data_of(kind) == FILTER_BOOL:
        return _BOOLEAN_WORDS.get(word, failure)
    return numeric(word) if re.fullmatch(r"[+-]?(0|[1-9][0-9]*)", word) else failure


def _parse_url(url: Value, component: Value | None = None) -> Data:
    parts = parse_url(_text(url))
    if component is None:
        return PhpArray({name: Known(item, url.places) for name, item in parts.items()})
    return parts.get(dict(enumerate(URL_PARTS)).get(_int(component), ""))


def _json_decode(source: Value, as_arrays: Value = _NULL) -> Data:
    if "{" in _text(source) and not to_bool(data_of(as_arrays)):
        raise _unsupported("json_decode")
    try:
        return decode_json(_text(source))
    except ValueError:
        return None


def _base64_decode(encoded: Value) -> str:
    try:
        return from_bytes(base64.b64decode(_bytes(encoded), validate=True))
    except ValueError:
        raise _unsupported("base64_decode") from None


def _is_numeric(value: Value) -> bool:
    data = data_of(value)
    return numeric(data) is not None if isinstance(data, str) else type(data) in {int, float}


def _blank(value: Value) -> bool:
    data = data_of(value)
    if isinstance(data, PhpArray):
        return not to_bool(data)
    return data is None or (isinstance(data, str) and not data.strip(_WHITESPACE.value))


def _defined(name: Value) -> bool:
    # The constants of PHP 8.4's Pdo\Mysql depend on its version.
    if _text(name) not in BUILT_IN or "Mysql" in _text(name):
        raise UndecidableError("defined() depends on the running app")
    return True


def _extension_loaded(name: Value) -> bool:
    # This call guards a connection's options, which matter only if that connection works.
    if not _text(name).startswith("pdo_"):
        raise UndecidableError("extension_loaded() depends on how PHP was built")
    return True


def _intdiv(dividend: Value, divisor: Value) -> Data:
    whole = _int(dividend) - to_int(BINARY["%"](_int(dividend), _int(divisor)))
    return whole // _int(divisor)


def _rounded(direction: Callable[[float], int], value: Value) -> float:
    number = to_number(data_of(value))
    return math.copysign(direction(number), number)


def _is(kind: type) -> Callable[[Value], bool]:
    return lambda value: type(data_of(value)) is kind


def _slug(title: Value, separator: Value = _HYPHEN) -> str:
    return slug(_text(title), _text(separator))


def resolved(value: Value) -> Value:
    """Laravel's `value()`, which calls a closure."""
    is_closure = isinstance(value, Known) and isinstance(value.value, Closure)
    return _callback(value).call([]) if is_closure else value


def _affix_test(test: Callable[[bytes, bytes], bool]) -> Callable[[Value, Value], bool]:
    return lambda haystack, needle: test(_bytes(haystack), _bytes(needle))


FUNCTIONS: dict[str, Callable[..., "Value | Data"]] = {
    "abs": lambda value: abs(to_number(data_of(value))),
    "array_filter": _array_filter,
    "array_key_exists": arrays.has_key,
    "array_keys": lambda array: PhpArray.of(Known(key, array.places) for key in array_of(array).exact()),
    "array_map": lambda callback, first, *others: arrays.mapped(_callback(callback), first, *others),
    "array_merge": arrays.merge,
    "array_replace": lambda first, *values: arrays.merge(first, *values, renumber=False),
    "array_replace_recursive": arrays.replace_recursive,
    "array_unique": arrays.unique,
    "array_values": lambda array: PhpArray.of(array_of(array).exact().values()),
    "base64_decode": _base64_decode,
    "blank": _blank,
    "boolval": lambda value: to_bool(data_of(value)),
    "ceil": partial(_rounded, math.ceil),
    "count": lambda array: len(array_of(array).exact()),
    "defined": _defined,
    "empty": lambda value: not to_bool(data_of(value)),
    "explode": _explode,
    "extension_loaded": _extension_loaded,
    "filled": lambda value: not _blank(value),
    "filter_var": _filter_var,
    "floatval": lambda value: to_float(data_of(value)),
    "floor": partial(_rounded, math.floor),
    "implode": _implode,
    "in_array": arrays.contains,
    "intdiv": _intdiv,
    "intval": lambda value: to_int(data_of(value)),
    "is_array": _is(PhpArray),
    "is_bool": _is(bool),
    "is_int": _is(int),
    "is_null": _is(type(None)),
    "is_numeric": _is_numeric,
    "is_string": _is(str),
    "isset": lambda *values: all(data_of(value) is not None for value in values),
    "json_decode": _json_decode,
    "ltrim": partial(_trim, bytes.lstrip),
    "max": partial(arrays.extreme, 1),
    "min": partial(arrays.extreme, -1),
    "parse_url": _parse_url,
    "rawurldecode": lambda value: from_bytes(unquote_to_bytes(_bytes(value))),
    "rtrim": partial(_trim, bytes.rstrip),
    "sprintf": _sprintf,
    "str::slug": _slug,
    "str_contains": _affix_test(bytes.__contains__),
    "str_ends_with": _affix_test(bytes.endswith),
    "str_replace": _str_replace,
    "str_slug": _slug,
    "str_starts_with": _affix_test(bytes.startswith),
    "strlen": lambda value: len(_bytes(value)),
    "strpos": _strpos,
    "strtolower": lambda value: from_bytes(_bytes(value).lower()),
    "strtoupper": lambda value: from_bytes(_bytes(value).upper()),
    "strval": _text,
    "substr": _substr,
    "trim": partial(_trim, bytes.strip),
    "urldecode": lambda value: from_bytes(unquote_to_bytes(_bytes(value).replace(b"+", b" "))),
    "value": resolved,
}

# The parameter names of the functions that are often called with named arguments.
PARAMETER_NAMES = {
    "env": ("key", "default"),
    "config": ("key", "default"),
    "str::slug": ("title", "separator"),
}
