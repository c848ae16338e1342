"""MessagePack, which Debian's phpredis lacks, and values that only look serialized."""

import pytest

from laravel_queue_exporter.collectors.horizon.readers.serializers import unwrapped


@pytest.mark.parametrize("value", [b"\xa6paused", b"\xd9\x06paused", b"\xda\x00\x06paused"])
def test_a_messagepack_string_is_unwrapped(value):
    assert unwrapped(value) == b"paused"


@pytest.mark.parametrize("value", [b"", b'{"a":1}', b's:9:"short";', b'"open', b"\xa9cut", "été".encode()])
def test_anything_else_is_left_as_it_is(value):
    assert unwrapped(value) == value
