"""Parses YAML into text values that know their file and line, with aliases and merge keys expanded.

It reads an app's deployment files and the exporter's own files. No value is given a type here, so `no`,
`012345` and `1:30` stay as written. No error quotes the file, because it may hold a secret.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Generic, Protocol, TypeVar

import yaml

from laravel_queue_exporter.model.facts import Place

_STANDARD = "tag:yaml.org,2002:"
_PLAIN_TAGS = {
    _STANDARD + name for name in ("map", "seq", "str", "int", "float", "bool", "null", "timestamp")
}
_QUOTE_HINT = "inside {...} or [...], quote a value that holds ${NAME}, a comma or a question mark"


class File(Protocol):
    """The file that a node comes from."""

    def place(self, line: int) -> Place: ...


F = TypeVar("F", bound=File)


@dataclass(frozen=True)  # With slots, Python 3.11 cannot call an alias such as Node[WorkerFile].
class Node(Generic[F]):
    """A value, its key path, and the line of its key. None is YAML's null."""

    file: F = field(repr=False)
    line: int
    value: "str | list[Node[F]] | dict[str, Node[F]] | None" = field(default=None, repr=False)
    path: str = ""

    def __getitem__(self, key: str) -> "Node[F]":
        """An empty node if there is no such key."""
        return self.entries.get(key) or Node(self.file, self.line)

    @property
    def place(self) -> Place:
        return self.file.place(self.line)

    @property
    def text(self) -> str:
        """Empty unless this is a single value."""
        return self.value if isinstance(self.value, str) else ""

    @property
    def items(self) -> "list[Node[F]]":
        """Empty unless this is a list."""
        return self.value if isinstance(self.value, list) else []

    @property
    def entries(self) -> "dict[str, Node[F]]":
        """Empty unless this is a mapping."""
        return self.value if isinstance(self.value, dict) else {}

    @property
    def is_empty(self) -> bool:
        return not self.value

    def merged_with(self, other: "Node[F]") -> "Node[F]":
        """Mappings are merged by key. Anything else is replaced by `other`."""
        if not (self.entries and other.entries):
            return other
        merged = {key: self[key].merged_with(value) for key, value in other.entries.items()}
        return replace(other, value=self.entries | merged)

    def mappings(self) -> "Iterator[Node[F]]":
        """Every mapping in this node, at any depth."""
        if self.entries:
            yield self
        for child in (*self.items, *self.entries.values()):
            yield from child.mappings()


@dataclass(frozen=True, slots=True, order=True)
class Mistake:
    """One thing that is wrong in a file. The line is 0, or the key path empty, if none applies."""

    line: int
    path: str
    cause: str


class YamlError(Exception):
    """A mistake after which the rest of the file cannot be read."""

    def __init__(self, line: int, cause: str, path: str = "") -> None:
        super().__init__(cause)
        self.mistake = Mistake(line, path, cause)


@dataclass(frozen=True, slots=True, kw_only=True)
class YamlRules:
    """What a kind of file may hold. The sizes count aliases as expanded."""

    max_depth: int
    max_values: int
    max_characters: int
    # Refuses tags, odd or duplicate keys, and a second document. Other programs' files may have them all.
    strict: bool


def parse_yaml(content: str | bytes, file: F, rules: YamlRules) -> tuple[list[Node[F]], list[Mistake]]:
    """The file's documents and, under strict rules, its duplicate keys. Raises YamlError."""
    try:
        roots = _Loader(content, rules).documents()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error) from None
    except yaml.reader.ReaderError:
        raise YamlError(0, "is not UTF-8 text, or holds a control character") from None
    builder = _Builder(file, rules)
    return [builder.build(root, "", _line(root), depth=0) for root in roots], builder.duplicates


def child_path(path: str, key: str) -> str:
    # A missing space or quote can turn a URL, with its password, into a key.
    shown = key if re.fullmatch(r"[\w .-]{1,64}", key) else "<key>"
    return f"{path}.{shown}" if path else shown


class _Loader(yaml.SafeLoader):
    """Stops at the depth limit. PyYAML's C loader cannot, and deep nesting overflows its stack."""

    def __init__(self, content: str | bytes, rules: YamlRules) -> None:
        super().__init__(content)
        self._rules = rules
        self._depth = 0

    def documents(self) -> list[yaml.Node]:
        if self._rules.strict:
            return [root] if (root := self.get_single_node()) else []
        roots = []
        while self.check_node() and (root := self.get_node()):
            roots.append(root)
        return roots

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        _check_depth(self._depth, _line(parent) if parent else 1, self._rules)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


class _Builder(Generic[F]):
    """Expands aliases and merge keys, within the limits."""

    def __init__(self, file: F, rules: YamlRules) -> None:
        self.duplicates: list[Mistake] = []
        self._file = file
        self._rules = rules
        self._values = 0
        self._characters = 0

    def build(self, node: yaml.Node, path: str, line: int, depth: int) -> Node[F]:
        self._count(node, line)
        _check_depth(depth, line, self._rules)
        if node.tag not in _PLAIN_TAGS:
            self._refuse_if_strict(
                line, "YAML tags are not supported; quote a value that starts with !", path
            )
        if isinstance(node, yaml.MappingNode):
            return Node(self._file, line, self._entries(node, path, depth + 1), path)
        if isinstance(node, yaml.SequenceNode):
            items = [
                self.build(item, f"{path}[{i}]", _line(item), depth + 1) for i, item in enumerate(node.value)
            ]
            return Node(self._file, line, items, path)
        return Node(self._file, line, None if node.tag == _STANDARD + "null" else node.value, path)

    def _count(self, node: yaml.Node, line: int) -> None:
        self._values += 1
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if self._values > self._rules.max_values or self._characters > self._rules.max_characters:
            raise YamlError(line, "is too large once its aliases are expanded")

    def _entries(self, mapping: yaml.MappingNode, path: str, depth: int) -> dict[str, Node[F]]:
        own: dict[str, Node[F]] = {}
        merged: dict[str, Node[F]] = {}
        for key, value in mapping.value:
            line = _line(key)
            self._count(key, line)
            if not isinstance(key, yaml.ScalarNode):
                self._refuse_if_strict(
                    line, "a key must be plain text; quote a value that starts with {", path
                )
                continue
            # `{url: a,b}` makes a key of `b`, which may be the end of a password.
            if mapping.flow_style and value.start_mark.index == value.end_mark.index:
                self._refuse_if_strict(line, f"has a key with no value; {_QUOTE_HINT}", path)
            if key.tag == _STANDARD + "merge":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        self._refuse_if_strict(line, "<< must be given a mapping or a list of them", path)
                    merged = self.build(source, path, line, depth).entries | merged
            elif self._rules.strict and (first := own.get(key.value)):
                self.duplicates.append(
                    Mistake(line, first.path, f"duplicate key, first on line {first.line}")
                )
            else:
                own[key.value] = self.build(value, child_path(path, key.value), line, depth)
        return merged | own

    def _refuse_if_strict(self, line: int, cause: str, path: str) -> None:
        if self._rules.strict:
            raise YamlError(line, cause, path)


def _check_depth(depth: int, line: int, rules: YamlRules) -> None:
    if depth > rules.max_depth:
        raise YamlError(line, f"is nested more than {rules.max_depth} levels deep")


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


# Each row is a pattern for PyYAML's "context: problem", and the cause to show for it.
_SYNTAX_CAUSES = {
    r"'\\t'": "found a tab; indent with spaces",
    "mapping values": "found a colon inside a value; check the indentation, and the `: ` of the key above",
    "cannot start any token": "a value starts with a character that needs quotes",
    "undefined alias": "an alias has no anchor",
    "duplicate anchor": "found an anchor that is already defined",
    "single document": "found a second document",
    "block.*: expected <block end>": "the indentation does not line up, or text follows a closing quote",
}
# PyYAML notices these only further down, so they are reported at the line where they start.
_UNCLOSED_CAUSES = {
    "^while parsing a flow": f"a bracket is not closed, or a value needs quotes; {_QUOTE_HINT}",
    "quoted scalar: found unexpected": "a quote is not closed",
    "simple key": "expected a key, a colon and a space",
}


def _syntax_error(error: yaml.MarkedYAMLError) -> YamlError:
    """PyYAML's own message quotes the line, and some of its problems quote a part of it."""
    text = f"{error.context}: {error.problem}"
    known = (
        (cause, mark)
        for causes, mark in ((_SYNTAX_CAUSES, error.problem_mark), (_UNCLOSED_CAUSES, error.context_mark))
        for pattern, cause in causes.items()
        if re.search(pattern, text)
    )
    without_quotes = re.sub(r"(, but found)? ['\"].*['\"]", "", error.problem or "")
    cause, mark = next(known, (without_quotes, error.problem_mark))
    return YamlError(mark.line + 1 if mark else 1, f"is not valid YAML: {cause}")
