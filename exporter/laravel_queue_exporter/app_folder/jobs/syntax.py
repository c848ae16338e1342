"""Calls, their arguments and their chains, in a PHP syntax tree."""

import re
from collections.abc import Container, Iterator
from dataclasses import replace

from tree_sitter import Node

from laravel_queue_exporter.app_folder.php import (
    PhpFile,
    Project,
    Scope,
    Value,
    children,
    descendants,
    evaluate,
    text,
)
from laravel_queue_exporter.model.facts import Unknown

METHOD_CALLS = frozenset({"member_call_expression", "nullsafe_member_call_expression"})
STATIC_CALL = "scoped_call_expression"
CALLS = METHOD_CALLS | {STATIC_CALL, "function_call_expression"}
NEW = "object_creation_expression"

_FUNCTIONS = {"method_declaration", "function_definition", "anonymous_function", "arrow_function", "program"}
_MAX_ASSIGNMENTS = 100


def nodes_at(file: PhpFile, pattern: re.Pattern[bytes], types: Container[str]) -> Iterator[Node]:
    """The smallest node around each match, if it has one of these types. Comments and strings do not."""
    for found in pattern.finditer(file.source):
        node = file.root.named_descendant_for_byte_range(*found.span())
        if node and node.type in types:
            yield node


def scope_at(project: Project, file: PhpFile, node: Node) -> Scope:
    around = (one for one in file.classes if one.node.start_byte <= node.start_byte < one.node.end_byte)
    return Scope(project, file, next(around, None))


def called_name(call: Node) -> str:
    """The name in lower case, because PHP ignores the case of functions and methods."""
    return text(call.child_by_field_name("name") or call.child_by_field_name("function")).lower().lstrip("\\")


def receiver(call: Node) -> Node | None:
    return call.child_by_field_name("object") or call.child_by_field_name("scope")


def chain_before(call: Node) -> list[Node]:
    """`$a->b()->c()` gives the call of c, the call of b, and `$a`."""
    nodes = [call]
    while inner := receiver(nodes[-1]):
        nodes.append(inner)
    return nodes


def chain_after(node: Node) -> tuple[list[Node], Node]:
    """The methods that are called on a value, one after another, and the whole expression."""
    calls = []
    while parent := node.parent:
        if parent.type in METHOD_CALLS and receiver(parent) == node:
            calls.append(parent)
        elif parent.type != "parenthesized_expression":
            break
        node = parent
    return calls, node


def arguments_of(call: Node) -> list[Node]:
    return children(next((child for child in call.named_children if child.type == "arguments"), None))


def argument(call: Node, position: int, name: str) -> Node | None:
    for index, node in enumerate(arguments_of(call)):
        label = text(node.child_by_field_name("name"))
        if (label == name if label else index == position) and children(node):
            return children(node)[-1]
    return None


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield parent
        node = parent


def function_around(node: Node) -> Node:
    return next((outer for outer in ancestors(node) if outer.type in _FUNCTIONS), node)


def is_unconditional(node: Node) -> bool:
    """Whether a node is, or starts, a statement at the top level of its function."""
    statement = chain_after(node)[1].parent
    if statement is None or statement.type not in {"expression_statement", "return_statement"}:
        return False
    function = function_around(node)
    return statement.parent in {function, function.child_by_field_name("body")}


def value_at(node: Node, scope: Scope) -> Value:
    """Like `evaluate`, but also uses the local variables that are assigned above the node."""
    variables = dict(scope.variables)
    if "$" in text(node).replace("$this", ""):
        above = [
            inner
            for inner in descendants(function_around(node), _FUNCTIONS)
            if inner.type.endswith("assignment_expression") and inner.end_byte <= node.start_byte
        ]
        for assignment in above if len(above) <= _MAX_ASSIGNMENTS else ():
            target = children(assignment)[0]
            name = text(target).partition("[")[0].lstrip("$")
            if target.type == "variable_name" and is_unconditional(assignment):
                variables[name] = evaluate(assignment, replace(scope, variables=variables))
            elif "->" not in name:
                variables[name] = Unknown(f"${name} depends on a condition", (scope.file.place(assignment),))
    return evaluate(node, replace(scope, variables=variables))
