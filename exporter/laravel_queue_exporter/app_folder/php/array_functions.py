"""PHP's array functions."""

from collections.abc import Callable
from itertools import zip_longest

from laravel_queue_exporter.app_folder.php.conversions import (
    as_bool,
    compare,
    identical,
    to_bool,
    to_key,
    to_string,
)
from laravel_queue_exporter.app_folder.php.values import (
    ArrayBuilder,
    Closure,
    Data,
    Key,
    PhpArray,
    Value,
    array_in,
    array_of,
    data_of,
)
from laravel_queue_exporter.model.facts import Known, Unknown

NO = Known(value=False)


def merge(*arrays: Value, renumber: bool = True) -> PhpArray:
    builder = ArrayBuilder()
    for array in arrays:
        builder.merge(array, renumber=renumber)
    return builder.build()


def replace_recursive(base: Value, *others: Value) -> Value:
    for other in others:
        under, over = array_of(base), array_of(other)
        entries = dict(over.entries)
        for key, entry in entries.items():
            below = under.get(key)
            if below and array_in(entry):
                entries[key] = _replace_entry(below, entry)
        base = Known(merge(base, Known(over.with_entries(entries)), renumber=False), other.places)
    return base


def _replace_entry(below: Value, entry: Value) -> Value:
    if isinstance(below, Unknown):
        return replace_recursive(Known(PhpArray({}, below, is_open=True)), entry)
    return replace_recursive(below, entry) if array_in(below) else entry


def filtered(value: Value, keep: Callable[[Value], Value]) -> PhpArray:
    array = array_of(value)
    uncertainty = array.uncertainty
    entries: dict[Key, Value] = {}
    for key, entry in array.entries.items():
        kept = as_bool(keep(entry))
        if isinstance(kept, Unknown):
            entries[key] = uncertainty = kept
        elif kept.value:
            entries[key] = entry
    return PhpArray(entries, uncertainty, is_open=array.open)


def mapped(callback: Closure, first: Value, *others: Value) -> PhpArray:
    if not others:
        return PhpArray({key: callback.call([entry]) for key, entry in array_of(first).exact().items()})
    columns = [array_of(value).exact().values() for value in (first, *others)]
    return PhpArray.of(callback.call(list(row)) for row in zip_longest(*columns, fillvalue=Known(None)))


def items(value: Value) -> list[Data]:
    return [data_of(entry) for entry in array_of(value).exact().values()]


def contains(needle: Value, haystack: Value, strict: Value = NO) -> bool:
    wanted = data_of(needle)
    if to_bool(data_of(strict)):
        return any(identical(wanted, item) for item in items(haystack))
    return any(compare(wanted, item) == 0 for item in items(haystack))


def has_key(key: Value, value: Value) -> bool:
    array = array_of(value)
    entry = array.get(to_key(data_of(key)))
    if isinstance(entry, Unknown):
        array.exact()
    return entry is not None


def unique(value: Value) -> PhpArray:
    first: dict[str, tuple[Key, Value]] = {}
    for key, entry in array_of(value).exact().items():
        first.setdefault(to_string(data_of(entry)), (key, entry))
    return PhpArray(dict(first.values()))


def extreme(sign: int, first: Value, *others: Value) -> Value:
    """PHP's `max` if `sign` is 1, and `min` if it is -1."""
    best, *rest = (
        [first, *others] if others else list(array_of(first).exact().values()) or [Unknown("no values")]
    )
    for value in rest:
        if compare(data_of(value), data_of(best)) * sign > 0:
            best = value
    return best
