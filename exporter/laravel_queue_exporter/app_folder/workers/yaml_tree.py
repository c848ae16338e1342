"""Parses deployment YAML into values that know their place, with anchors and merge keys expanded."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

from laravel_queue_exporter.app_folder.workers.program import UnreadableError, WorkerFile
from laravel_queue_exporter.model.facts import Place

MAX_DEPTH = 50
# With aliases expanded:
MAX_VALUES = 100_000
MAX_CHARACTERS = 2_000_000

_CAUSES = {
    "'\\t'": "found a tab; indent with spaces",
    "cannot start any token": "a value starts with a character that needs quotes",
    "undefined alias": "an alias has no anchor",
    "quoted scalar": "a quote is not closed, or holds a bad escape",
    "flow": "a bracket is not closed",
}
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"


@dataclass(frozen=True, slots=True)
class Tree:
    """A scalar's text, a list's items or a mapping's entries. An entry's place is its key's."""

    file: WorkerFile
    place: Place
    text: str = field(default="", repr=False)
    items: "tuple[Tree, ...]" = ()
    entries: "dict[str, Tree]" = field(default_factory=dict)

    def __getitem__(self, key: str) -> "Tree":
        """An empty tree if there is no such entry."""
        return self.entries.get(key) or Tree(self.file, self.place)

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.items or self.entries)

    @property
    def command_line(self) -> str:
        """A command in string or list form, as shell text."""
        return shlex.join(item.text for item in self.items) if self.items else self.text

    def overlaid(self, other: "Tree") -> "Tree":
        """Mappings merge by key; anything else is replaced."""
        if not (self.entries and other.entries):
            return other
        merged = {key: self[key].overlaid(value) for key, value in other.entries.items()}
        return Tree(other.file, other.place, entries=self.entries | merged)

    def mappings(self) -> "Iterator[Tree]":
        """All of them, at any depth."""
        if self.entries:
            yield self
        for child in (*self.items, *self.entries.values()):
            yield from child.mappings()


def parse_documents(file: WorkerFile, text: str | None = None) -> list[Tree]:
    """`text` stands in for the file's own, line for line."""
    builder = _Builder(file)
    try:
        # The pure Python loader: the C one overflows the process's stack on deep nesting.
        nodes = list(yaml.compose_all(file.text if text is None else text, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        unclosed = any(word in (error.context or "") for word in ("flow", "quoted", "simple key"))
        mark = error.context_mark if unclosed else error.problem_mark
        raise UnreadableError(
            file.place(mark.line + 1 if mark else 1), f"is not valid YAML: {_cause(error)}"
        ) from None
    except yaml.YAMLError:
        raise UnreadableError(file.place(1), "is not valid YAML: it holds a control character") from None
    except RecursionError:
        raise UnreadableError(file.place(1), _TOO_DEEP) from None
    return [builder.build(node, node, depth=0) for node in nodes]


def parse_document(file: WorkerFile) -> Tree:
    return next(iter(parse_documents(file)), Tree(file, file.place(1)))


def _cause(error: yaml.MarkedYAMLError) -> str:
    """PyYAML's own words quote the file, which may hold a secret."""
    words = f"{error.context} {error.problem}"
    return next(
        (cause for sign, cause in _CAUSES.items() if sign in words), "check the indentation and quotes"
    )


class _Builder:
    def __init__(self, file: WorkerFile) -> None:
        self._file = file
        self._values = self._characters = 0

    def build(self, node: yaml.Node, anchor: yaml.Node, depth: int) -> Tree:
        place = self._file.place(anchor.start_mark.line + 1)
        self._values += 1
        self._characters += len(node.value)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise UnreadableError(place, "is too large once its aliases are expanded")
        if depth > MAX_DEPTH:
            raise UnreadableError(place, _TOO_DEEP)
        if isinstance(node, yaml.MappingNode):
            return Tree(self._file, place, entries=self._entries(node, depth + 1))
        if isinstance(node, yaml.SequenceNode):
            items = tuple(self.build(item, item, depth + 1) for item in node.value)
            return Tree(self._file, place, items=items)
        return Tree(self._file, place, text="" if node.tag.endswith(":null") else node.value)

    def _entries(self, mapping: yaml.MappingNode, depth: int) -> dict[str, Tree]:
        own: dict[str, Tree] = {}
        merged: dict[str, Tree] = {}
        for key, node in mapping.value:
            value = self.build(node, key, depth)
            if key.tag.endswith(":merge"):
                for source in value.items or (value,):
                    merged = source.entries | merged
            elif isinstance(key, yaml.ScalarNode):
                own[key.value] = value
        return merged | own
