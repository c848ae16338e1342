"""Numbers, strings and arrays as they are written."""

import re

from tree_sitter import Node

from laravel_queue_exporter.app_folder.php.conversions import (
    from_bytes,
    in_range,
    to_bytes,
    to_key,
    to_string,
)
from laravel_queue_exporter.app_folder.php.scope import Frame
from laravel_queue_exporter.app_folder.php.source import children, part, text
from laravel_queue_exporter.app_folder.php.values import (
    ArrayBuilder,
    UndecidableError,
    Value,
    also_at,
    data_of,
)
from laravel_queue_exporter.model.facts import Unknown

_ESCAPE = re.compile(rb'\\(?:([0-7]{1,3})|x([0-9A-Fa-f]{1,2})|u\{([0-9A-Fa-f]+)\}|([nrtvef\\$"]))')
_LETTERS = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v", b"e": b"\x1b", b"f": b"\f"}
_TEXT_TYPES = frozenset({"string_content", "escape_sequence", "nowdoc_string"})
_LAST_CODE_POINT = 0x10FFFF


def number(frame: Frame, node: Node) -> Value:
    digits = text(node).replace("_", "")
    try:
        if node.type == "float":
            return frame.known(in_range(float(digits)), node)
        return frame.known(in_range(int(digits, 8 if re.match(r"0[0-9]", digits) else 0)), node)
    except ValueError:
        raise UndecidableError("a number is malformed") from None


def single_quoted(frame: Frame, node: Node) -> Value:
    return frame.known(re.sub(r"\\([\\'])", r"\1", text(node).lstrip("bB")[1:-1]), node)


def double_quoted(frame: Frame, node: Node) -> Value:
    start = frame.scope.file.source.index(b'"', node.start_byte) + 1
    pieces, values = _split(frame, node, start, node.end_byte - 1)
    return _joined(frame, node, [_unescape(piece, quotes=True) for piece in pieces], values)


def heredoc(frame: Frame, node: Node) -> Value:
    source = frame.scope.file.source
    start = source.index(b"\n", part(node, "identifier").end_byte)
    tag = part(node, "end_tag")
    end = source.rindex(b"\n", 0, tag.end_byte)
    indent = source[end + 1 : tag.end_byte].removesuffix(to_bytes(text(tag).strip()))
    pieces, values = _split(frame, node.child_by_field_name("value"), start, end)
    pieces[-1] = pieces[-1].removesuffix(b"\r")
    pieces = [re.sub(rb"\n[ \t]{0,%d}" % len(indent), b"\n", piece) for piece in pieces]
    pieces[0] = pieces[0][1:]
    if node.type == "heredoc":
        pieces = [_unescape(piece, quotes=False) for piece in pieces]
    return _joined(frame, node, pieces, values)


def _split(frame: Frame, body: Node | None, start: int, end: int) -> tuple[list[bytes], list[Value]]:
    """The raw text around the interpolated expressions, and their values."""
    source = frame.scope.file.source
    pieces, values = [], []
    for child in children(body):
        if child.type in _TEXT_TYPES:
            continue
        before, after = child.prev_sibling, child.next_sibling
        first, last = (before, after) if before and after and before.type == "{" else (child, child)
        pieces.append(source[start : first.start_byte])
        start = last.end_byte
        simple = re.fullmatch(r"\$\{(\w+)\}", text(child))
        values.append(frame.read(simple[1]) if simple else frame.evaluate(child))
    return [*pieces, source[start:end]], values


def _joined(frame: Frame, node: Node, pieces: list[bytes], values: list[Value]) -> Value:
    inserts = [to_bytes(to_string(data_of(value))) for value in values]
    content = b"".join(piece + insert for piece, insert in zip(pieces, [*inserts, b""], strict=True))
    return frame.known(from_bytes(content), node, *values)


def _unescape(raw: bytes, *, quotes: bool) -> bytes:
    def character(match: re.Match[bytes]) -> bytes:
        octal, byte, code_point, letter = match.groups()
        if code_point:
            return chr(min(int(code_point, 16), _LAST_CODE_POINT)).encode(errors="surrogatepass")
        if letter:
            return match[0] if letter == b'"' and not quotes else _LETTERS.get(letter, letter)
        return bytes([int(octal, 8) % 256 if octal else int(byte, 16)])

    return _ESCAPE.sub(character, raw)


def array(frame: Frame, node: Node) -> Value:
    builder = ArrayBuilder()
    for element in children(node):
        *keys, last = children(element)
        if last.type == "variadic_unpacking":
            builder.merge(frame.evaluate(children(last)[0]), renumber=True)
        elif not keys:
            builder.append(frame.evaluate(last))
        else:
            key, value = frame.evaluate(keys[0]), frame.evaluate(last)
            if isinstance(key, Unknown):
                builder.overwrite_any(key)
            else:
                builder.put(to_key(key.value), _at_key(frame, keys[0], last, value))
    return frame.known(builder.build(), node)


def _at_key(frame: Frame, key: Node, node: Node, value: Value) -> Value:
    """Adds the key's line to a value's places, since the value may be written in a variable or a constant."""
    return (
        value if node.type == "array_creation_expression" else also_at(value, (frame.scope.file.place(key),))
    )
