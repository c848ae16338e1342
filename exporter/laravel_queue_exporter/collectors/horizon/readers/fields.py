"""Reads Horizon's fields, where numbers are strings and anything may be missing."""

from typing import Any

import msgspec

from laravel_queue_exporter.clients.payloads import job_class
from laravel_queue_exporter.clients.redis.client import RedisClient
from laravel_queue_exporter.collectors.horizon.readers.serializers import unwrapped

_MAX_TEXT_CHARACTERS = 255
_MAX_NUMBER = 1e15


def items(client: RedisClient, reply: object, fields: int = 0) -> list[Any]:
    """A key of another type counts as missing. A refusal is an error."""
    if isinstance(reply, Exception) and str(reply).startswith("WRONGTYPE"):
        return [None] * fields
    return [unwrapped(item) if isinstance(item, bytes) else item for item in client.require(reply)]


def scores_by_member(client: RedisClient, reply: object) -> dict[bytes, float]:
    flat = items(client, reply)
    return dict(zip(flat[::2], map(float, flat[1::2]), strict=True))


def text(value: object) -> str | None:
    decoded = value.decode(errors="replace") if isinstance(value, bytes) else value
    return decoded[:_MAX_TEXT_CHARACTERS] if isinstance(decoded, str) and decoded else None


def number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, bytes | str | int | float):
        return None
    try:
        return parsed if 0 <= (parsed := float(value)) < _MAX_NUMBER else None
    except (ValueError, OverflowError):
        return None


def integer(value: object) -> int | None:
    return None if (parsed := number(value)) is None else int(parsed)


def json_object(value: bytes | None) -> dict[str, object]:
    try:
        return msgspec.json.decode(value or b"{}", type=dict[str, object])
    except (ValueError, RecursionError):
        return {}


def class_named(display_name: str) -> str | None:
    """Returns None for a custom display name, which can hold customer data."""
    try:
        return job_class(display_name, "Closure" if display_name.startswith("Closure (") else None)
    except ValueError:
        return None
