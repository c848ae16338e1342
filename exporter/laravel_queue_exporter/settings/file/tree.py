"""Parses YAML into text values that know their line.

Nothing is given a type here, so `no`, `012345` and `1:30` stay as written until a setting reads them.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from laravel_queue_exporter.model.errors import SettingsError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
# With aliases expanded:
MAX_VALUES = 50_000
MAX_CHARACTERS = 4 * MAX_BYTES

_STANDARD = "tag:yaml.org,2002:"
_PLAIN_TAGS = {
    _STANDARD + name for name in ("map", "seq", "str", "int", "float", "bool", "null", "timestamp")
}
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"
_QUOTE_HINT = "inside {...} or [...], quote a value that holds ${NAME}, a comma or a question mark"


@dataclass(frozen=True, slots=True, order=True)
class Mistake:
    """One thing wrong in the file. `path` is the key path, empty for the file as a whole."""

    line: int
    path: str
    cause: str

    def describe(self, file: Path) -> str:
        return ": ".join(filter(None, (f"{file}:{self.line}", self.path, self.cause)))


@dataclass(frozen=True, slots=True)
class Node:
    """A value, its key path, and the line of its key. None is YAML's null."""

    value: "str | list[Node] | dict[str, Node] | None" = field(repr=False)
    path: str
    line: int

    @property
    def entries(self) -> "dict[str, Node]":
        """The keys of a mapping; none for anything else."""
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> "list[Node]":
        """The items of a list; none for anything else."""
        return self.value if isinstance(self.value, list) else []

    def plain(self) -> object:
        """The value as dicts, lists and text."""
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        return [node.plain() for node in self.value] if isinstance(self.value, list) else self.value


def parse_tree(file: Path) -> tuple[Node, list[Mistake]]:
    """The file's values and its duplicate keys. Raises where there is no point in reading on."""
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"{file}: cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise SettingsError(f"{file}: is larger than {MAX_BYTES // 1024} KiB")
    builder = _Builder()
    try:
        root = yaml.compose(content, _Loader)
        if root is None:
            raise SettingsError(f"{file}: is empty")
        return builder.build(root, "", _line(root), depth=0), builder.mistakes
    except _RefusedError as error:
        raise SettingsError(error.mistake.describe(file)) from None
    except yaml.MarkedYAMLError as error:
        raise SettingsError(_syntax_mistake(error).describe(file)) from None
    except yaml.reader.ReaderError:
        raise SettingsError(f"{file}: is not UTF-8 text, or holds a control character") from None


def child_path(path: str, key: str) -> str:
    # A missing space or quote can turn a URL into a key.
    shown = key if re.fullmatch(r"[\w .-]{1,64}", key) else "<key>"
    return f"{path}.{shown}" if path else shown


class _RefusedError(Exception):
    def __init__(self, line: int, cause: str, path: str = "") -> None:
        self.mistake = Mistake(line, path, cause)


class _Loader(yaml.SafeLoader):
    """Stops at MAX_DEPTH, long before PyYAML would run out of stack."""

    depth = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if self.depth > MAX_DEPTH:
            raise _RefusedError(_line(parent) if parent else 1, _TOO_DEEP)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


class _Builder:
    """Expands aliases and merge keys, within the limits above."""

    def __init__(self) -> None:
        self.mistakes: list[Mistake] = []
        self._values = 0
        self._characters = 0

    def build(self, node: yaml.Node, path: str, line: int, depth: int) -> Node:
        self._count(node, line)
        if depth > MAX_DEPTH:
            raise _RefusedError(line, _TOO_DEEP)
        if node.tag not in _PLAIN_TAGS:
            raise _RefusedError(line, "YAML tags are not supported; quote a value that starts with !", path)
        if isinstance(node, yaml.MappingNode):
            return Node(self._entries(node, path, depth + 1), path, line)
        if isinstance(node, yaml.SequenceNode):
            items = [
                self.build(item, f"{path}[{i}]", _line(item), depth + 1) for i, item in enumerate(node.value)
            ]
            return Node(items, path, line)
        return Node(None if node.tag == _STANDARD + "null" else node.value, path, line)

    def _count(self, node: yaml.Node, line: int) -> None:
        self._values += 1
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise _RefusedError(line, "is too large once its aliases are expanded")

    def _entries(self, mapping: yaml.MappingNode, path: str, depth: int) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in mapping.value:
            line = _line(key)
            self._count(key, line)
            if not isinstance(key, yaml.ScalarNode):
                raise _RefusedError(line, "a key must be plain text; quote a value that starts with {", path)
            # `{url: a,b}` makes a key of `b`, which may be the end of a password.
            if mapping.flow_style and value.start_mark.index == value.end_mark.index:
                raise _RefusedError(line, f"has a key with no value; {_QUOTE_HINT}", path)
            if key.tag == _STANDARD + "merge":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        raise _RefusedError(line, "<< must be given a mapping or a list of them", path)
                    merged = self.build(source, path, line, depth).entries | merged
            elif first := own.get(key.value):
                self.mistakes.append(Mistake(line, first.path, f"duplicate key, first on line {first.line}"))
            else:
                own[key.value] = self.build(value, child_path(path, key.value), line, depth)
        return merged | own


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _syntax_mistake(error: yaml.MarkedYAMLError) -> Mistake:
    """PyYAML's own text quotes the line, and some of its causes quote a part of it."""
    problem, context = error.problem or "", error.context or ""
    mark = error.problem_mark
    if "'\\t'" in problem:
        cause = "found a tab; indent with spaces"
    elif problem.startswith("mapping values"):
        cause = "found a colon inside a value; check the indentation, and the `: ` of the key above"
    elif "duplicate anchor" in context:
        cause = "found an anchor that is already defined"
    elif "single document" in context:
        cause = "found a second document"
    elif "flow" in context:
        cause = f"a bracket is not closed, or a value needs quotes; {_QUOTE_HINT}"
        mark = error.context_mark
    elif "quoted scalar" in context and problem.startswith("found unexpected"):
        cause, mark = "a quote is not closed", error.context_mark
    elif "simple key" in context:
        cause, mark = "expected a key, a colon and a space", error.context_mark
    elif "block" in context and problem.startswith("expected <block end>"):
        cause = "the indentation does not line up, or text follows a closing quote"
    else:
        cause = re.sub(r"(, but found)? ['\"].*['\"]", "", problem)
    return Mistake(mark.line + 1 if mark else 1, "", f"not valid YAML: {cause}")
