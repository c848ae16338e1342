"""A parsed PHP file: its syntax error, its declarations, and what its names stand for."""

import re
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal

import tree_sitter_php
from tree_sitter import Language, Node, Parser

from laravel_queue_exporter.app_folder.php.conversions import from_bytes
from laravel_queue_exporter.app_folder.php.values import UndecidableError
from laravel_queue_exporter.model.facts import Place

NameKind = Literal["class", "function", "const"]

MAX_PARSE_SECONDS = 2
_CHUNK_BYTES = 65_536

NAME_TYPES = frozenset({"name", "qualified_name", "relative_name"})
CLASS_TYPES = frozenset(
    {"class_declaration", "interface_declaration", "trait_declaration", "enum_declaration"}
)
_BLOCK_TYPES = frozenset({"namespace_definition", "compound_statement", "if_statement", "colon_block"})


def text(node: Node | None) -> str:
    return from_bytes(node.text or b"") if node else ""


def children(node: Node | None) -> list[Node]:
    """The named children, without comments, which can stand anywhere."""
    return [child for child in node.named_children if child.type != "comment"] if node else []


def part(node: Node, name: str) -> Node:
    child = node.child_by_field_name(name)
    if child is None:
        raise UndecidableError("this form of PHP is not evaluated")
    return child


def descendants(node: Node, skip: Collection[str] = ()) -> Iterator[Node]:
    """The node and all under it in source order, not entering the types in `skip`. It does not recurse."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        if current is node or current.type not in skip:
            pending.extend(reversed(current.named_children))


@cache
def _language() -> Language:
    return Language(tree_sitter_php.language_php())


def parses_in_time(source: bytes) -> bool:
    """Tries a large file under a time limit, as recovery from syntax errors takes seconds a megabyte."""
    if len(source) <= _CHUNK_BYTES:
        return True
    deadline = time.thread_time() + MAX_PARSE_SECONDS
    try:
        Parser(_language()).parse(
            lambda offset, _point: source[offset : offset + _CHUNK_BYTES],
            progress_callback=lambda _offset, _has_error: time.thread_time() > deadline,
        )
    except ValueError:
        return False
    return True


@dataclass(slots=True)
class _Namespace:
    start: int
    name: str
    imports: dict[tuple[str, str], str] = field(default_factory=dict)

    def qualify(self, name: str) -> str:
        return f"{self.name}\\{name}" if self.name else name

    def add_imports(self, declaration: Node) -> None:
        group = declaration.child_by_field_name("body")
        prefix = f"{text(children(declaration)[0])}\\" if group else ""
        first = children(group or declaration)[0]
        shared_kind = _import_kind(declaration) or (None if group else _import_kind(first))
        for clause in children(group or declaration):
            if clause.type == "namespace_use_clause":
                target = (prefix + text(children(clause)[0])).lstrip("\\")
                alias = text(clause.child_by_field_name("alias")) or target.rpartition("\\")[2]
                self.imports[_import_kind(clause) or shared_kind or "class", alias.lower()] = target


def _import_kind(node: Node) -> str | None:
    return next((child.type for child in node.children if child.type in {"function", "const"}), None)


class PhpFile:
    """One file's syntax tree. `name` is the file name that its places use."""

    def __init__(self, name: str, source: bytes) -> None:
        self.name = name
        self.source = source
        self.root = Parser(_language()).parse(source).root_node

    def place(self, node: Node) -> Place:
        return Place(self.name, node.start_point[0] + 1)

    @cached_property
    def syntax_error(self) -> Place | None:
        """The place of the first syntax error, if there is one."""
        node = self.root
        if not node.has_error:
            return None
        while inner := next((child for child in node.children if child.has_error), None):
            node = inner
        return self.place(node)

    @property
    def has_misplaced_text(self) -> bool:
        """PHP refuses anything, even a byte-order mark, before `namespace` or `declare(strict_types=1)`."""
        if not re.match(rb"(\xef\xbb\xbf\s*|\s+)<\?php", self.source):
            return False
        return any(
            node.type == "namespace_definition"
            or (node.type == "declare_statement" and "strict_types" in text(node))
            for node in self.root.named_children
        )

    def resolve(self, node: Node, kind: NameKind = "class") -> str:
        """The full name, with no leading backslash, that a name stands for where it is written.

        A bare function or constant that is not imported stays bare, since PHP falls back to the global one.
        """
        name = text(node)
        if name.startswith("\\"):
            return name[1:]
        namespace = self._namespace_at(node)
        head, separator, rest = name.partition("\\")
        if separator and head.lower() == "namespace":
            return namespace.qualify(rest)
        if imported := namespace.imports.get(("class" if separator else kind, head.lower())):
            return imported + separator + rest
        return namespace.qualify(name) if separator or kind == "class" else name

    def declared_name(self, declaration: Node) -> str:
        return self._namespace_at(declaration).qualify(text(declaration.child_by_field_name("name")))

    @cached_property
    def classes(self) -> tuple["PhpClass", ...]:
        """The classes, interfaces, traits and enums that it declares."""
        nodes = (node for node in self._statements if node.type in CLASS_TYPES)
        return tuple(PhpClass(self.declared_name(node), self, node) for node in nodes)

    @cached_property
    def functions(self) -> dict[str, Node]:
        """The functions that it declares, by full name in lower case."""
        nodes = (node for node in reversed(self._statements) if node.type == "function_definition")
        return {self.declared_name(node).lower(): node for node in nodes}

    @cached_property
    def _statements(self) -> list[Node]:
        found, pending = [], children(self.root)[::-1]
        while pending:
            node = pending.pop()
            found.append(node)
            if node.type in _BLOCK_TYPES:
                pending.extend(reversed(node.named_children))
        return found

    @cached_property
    def _namespaces(self) -> list[_Namespace]:
        namespaces = [_Namespace(0, "")]
        for node in self._statements:
            if node.type == "namespace_definition":
                namespaces.append(_Namespace(node.start_byte, text(node.child_by_field_name("name"))))
            elif node.type == "namespace_use_declaration" and not node.has_error:
                namespaces[-1].add_imports(node)
        return namespaces

    def _namespace_at(self, node: Node) -> _Namespace:
        return next(space for space in reversed(self._namespaces) if space.start <= node.start_byte)


@dataclass(frozen=True)
class PhpClass:
    """A class, interface, trait or enum. All the names that it returns are fully qualified."""

    name: str
    file: PhpFile
    node: Node

    @cached_property
    def members(self) -> list[Node]:
        return children(self.node.child_by_field_name("body"))

    @cached_property
    def parents(self) -> tuple[str, ...]:
        """What it extends. An interface can extend several."""
        return self._names_in(children(self.node), "base_clause")

    @cached_property
    def interfaces(self) -> tuple[str, ...]:
        return self._names_in(children(self.node), "class_interface_clause")

    @cached_property
    def traits(self) -> tuple[str, ...]:
        return self._names_in(self.members, "use_declaration")

    def method(self, name: str) -> Node | None:
        """A method that the class declares itself."""
        return self._methods.get(name.lower())

    @cached_property
    def _methods(self) -> dict[str, Node]:
        methods = (member for member in reversed(self.members) if member.type == "method_declaration")
        return {text(part(node, "name")).lower(): node for node in methods}

    def constant(self, name: str) -> Node | None:
        """A `const_element` or `enum_case` that it declares itself."""
        for member in self.members:
            if member.type == "enum_case" and text(member.child_by_field_name("name")) == name:
                return member
            for element in children(member) if member.type == "const_declaration" else ():
                if element.type == "const_element" and text(children(element)[0]) == name:
                    return element
        return None

    def _names_in(self, nodes: list[Node], clause_type: str) -> tuple[str, ...]:
        names = (name for clause in nodes if clause.type == clause_type for name in children(clause))
        return tuple(self.file.resolve(name) for name in names if name.type in NAME_TYPES)
