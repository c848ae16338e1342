"""Undoes phpredis's `serializer` option, which wraps each value and member, but no key or field name."""

import re

import msgspec

_PHP_STRING = re.compile(rb's:(\d{1,9}):"(.*)";', re.DOTALL)
_IGBINARY = b"\0\0\0\2"
_IGBINARY_LENGTH_BYTES = {b"\x11": 1, b"\x12": 2, b"\x13": 4}
_MSGPACK_STRINGS = frozenset({*range(0xA0, 0xC0), 0xD9, 0xDA, 0xDB})
# Null, as PHP, igbinary and MessagePack write it, and igbinary's empty string.
_EMPTY = frozenset({b"N;", _IGBINARY + b"\0", b"\xc0", _IGBINARY + b"\x0d"})


def unwrapped(value: bytes) -> bytes:
    """The string in a serialized value. Horizon's plain values have none of these forms."""
    if value in _EMPTY:
        return b""
    if (match := _PHP_STRING.fullmatch(value)) and len(match[2]) == int(match[1]):
        return match[2]
    if value.startswith(_IGBINARY) and (width := _IGBINARY_LENGTH_BYTES.get(value[4:5])):
        return value[5 + width :]
    try:
        if value.startswith(b'"'):
            return msgspec.json.decode(value, type=str).encode()
        if value and value[0] in _MSGPACK_STRINGS:
            return msgspec.msgpack.decode(value, type=str).encode()
    except ValueError:
        pass
    return value


def is_compressed(name: bytes) -> bool:
    """LZF, LZ4 and Zstandard each start with bytes that no process's name has."""
    return not name.decode(errors="surrogateescape").isprintable()
