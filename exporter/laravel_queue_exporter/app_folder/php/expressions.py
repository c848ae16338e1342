"""Expressions: one handler for each kind of node. Any other kind is Unknown."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from tree_sitter import Node

from laravel_queue_exporter.app_folder.php import calls, constants, literals
from laravel_queue_exporter.app_folder.php.assignments import (
    INCLUDE_TYPES,
    assign,
    forget_effects,
    variable_name,
)
from laravel_queue_exporter.app_folder.php.conversions import INT_MAX, as_bool, as_text, identical, to_key
from laravel_queue_exporter.app_folder.php.operators import BINARY, CASTS, UNARY
from laravel_queue_exporter.app_folder.php.scope import Flow, Frame, Scope
from laravel_queue_exporter.app_folder.php.source import NAME_TYPES, children, part, text
from laravel_queue_exporter.app_folder.php.values import (
    EnumCase,
    FromEnv,
    UndecidableError,
    Value,
    also_at,
    data_of,
    either,
    lookup,
    places_of,
)
from laravel_queue_exporter.model.facts import Known, Unknown

T = TypeVar("T")

# The value of the left side that decides, without the right side being evaluated.
_SHORT_CIRCUITS = {"&&": False, "and": False, "||": True, "or": True}


def evaluate(frame: Frame, node: Node) -> Value:
    if handler := _HANDLERS.get(node.type):
        return handler(frame, node)
    cause = frame.unknown(f"this {node.type.replace('_', ' ')} is not evaluated", node)
    forget_effects(frame, node, cause)
    return cause


def _operator(table: Mapping[str, T], symbol: str) -> T:
    if symbol not in table:
        raise UndecidableError(f"the operator {symbol} is not evaluated")
    return table[symbol]


def _inner(frame: Frame, node: Node) -> Value:
    return frame.evaluate(children(node)[-1])


def _member(frame: Frame, node: Node) -> Value:
    if name := variable_name(node):
        return frame.read(name)
    owner = frame.evaluate(part(node, "object"))
    case, name = data_of(owner), text(part(node, "name"))
    if not isinstance(case, EnumCase) or name not in {"name", "value"}:
        raise UndecidableError("an object's property is set only when the app runs")
    return frame.known(case.name if name == "name" else case.value, node, owner)


def _subscript(frame: Frame, node: Node) -> Value:
    base, *keys = children(node)
    if not keys:
        raise UndecidableError("an array is read without a key")
    if text(base) in {"$_ENV", "$_SERVER"} and (read := frame.scope.project.functions.get("$_env")):
        return also_at(read([frame.evaluate(keys[0])]), (frame.scope.file.place(node),))
    container = frame.evaluate(base)
    # In "$a[key]" the key is a bare word.
    bare = keys[0].type == "name" and node.parent and node.parent.type in {"encapsed_string", "heredoc_body"}
    braced = node.prev_sibling and node.prev_sibling.type == "{"
    key = text(keys[0]) if bare and not braced else data_of(frame.evaluate(keys[0]))
    if isinstance(data_of(container), str):
        raise UndecidableError("a string is indexed")
    return lookup(container, to_key(key)) or frame.known(None, node, container)


def _unary(frame: Frame, node: Node) -> Value:
    operand = _inner(frame, node)
    return frame.known(_operator(UNARY, text(node.children[0]))(data_of(operand)), node, operand)


def _cast(frame: Frame, node: Node) -> Value:
    operand = _inner(frame, node)
    kind = text(part(node, "type")).strip().lower()
    data = _operator(CASTS, kind)(data_of(operand))
    if isinstance(operand, FromEnv):
        return replace(operand, value=data, cast=kind != "string")
    return frame.known(data, node, operand)


def _binary(frame: Frame, node: Node) -> Value:
    symbol = text(part(node, "operator")).lower()
    return _combine(frame, node, symbol, frame.evaluate(part(node, "left")))


def _combine(frame: Frame, node: Node, symbol: str, left: Value) -> Value:
    right_node = part(node, "right")
    if symbol == "??":
        if isinstance(left, Unknown):
            _maybe(frame, right_node, left)
            return left
        return _fallback(left, frame.evaluate(right_node)) if left.value is None else left
    if symbol in _SHORT_CIRCUITS:
        deciding, first = _SHORT_CIRCUITS[symbol], as_bool(left)
        if isinstance(first, Unknown):
            return either(Known(deciding), as_bool(_maybe(frame, right_node, first)), first)
        return first if first.value is deciding else also_at(as_bool(frame.evaluate(right_node)), left.places)
    right = frame.evaluate(right_node)
    return frame.known(_operator(BINARY, symbol)(data_of(left), data_of(right)), node, left, right)


def _fallback(skipped: Value, value: Value) -> Value:
    """Keeps the variable of an `env()` with a fallback: `env('A') ?? 90` is uncast, like `env('A', 90)`."""
    if isinstance(skipped, FromEnv) and type(value) is Known:
        return replace(skipped, value=value.value, places=places_of(value, skipped))
    return value


def _maybe(frame: Frame, node: Node, uncertainty: Unknown) -> Value:
    """Evaluates code that may not be reached."""
    path = frame.fork(uncertainty)
    value = path.evaluate(node)
    frame.join(frame, path, uncertainty)
    return value


def _conditional(frame: Frame, node: Node) -> Value:
    subject = frame.evaluate(part(node, "condition"))
    condition = as_bool(subject)
    body, alternative = node.child_by_field_name("body"), part(node, "alternative")
    if isinstance(condition, Unknown):
        taken, other = frame.fork(condition), frame.fork(condition)
        value = either(taken.evaluate(body) if body else subject, other.evaluate(alternative), condition)
        frame.join(taken, other, condition)
        return value
    if not body:
        return subject if condition.value else _fallback(subject, frame.evaluate(alternative))
    return also_at(frame.evaluate(body if condition.value else alternative), subject.places)


def _match(frame: Frame, node: Node) -> Value:
    subject = frame.evaluate(part(node, "condition"))
    arms = children(part(node, "body"))
    try:
        for arm in sorted(arms, key=lambda arm: arm.type == "match_default_expression"):
            tests = children(arm.child_by_field_name("conditional_expressions"))
            if not tests or any(identical(data_of(subject), data_of(frame.evaluate(one))) for one in tests):
                return also_at(frame.evaluate(part(arm, "return_expression")), subject.places)
    except UndecidableError as error:
        forget_effects(frame, node, error.unknown)
        raise
    raise UndecidableError("no arm of a match applies")


def _assignment(frame: Frame, node: Node) -> Value:
    value = frame.evaluate(part(node, "right"))
    assign(frame, part(node, "left"), value)
    return value


def _augmented_assignment(frame: Frame, node: Node) -> Value:
    target = part(node, "left")
    try:
        value = _combine(frame, node, text(part(node, "operator"))[:-1], frame.evaluate(target))
    except UndecidableError as error:
        value = error.unknown
    assign(frame, target, value)
    return value


def _update(frame: Frame, node: Node) -> Value:
    target = part(node, "argument")
    before = frame.evaluate(target)
    after: Value = frame.unknown("what is counted is not a known whole number", node)
    if isinstance(before, Known) and type(before.value) is int and abs(before.value) < INT_MAX:
        after = frame.known(before.value + (1 if "++" in text(node) else -1), node, before)
    assign(frame, target, after)
    return before if node.children[0] == target else after


def _include(frame: Frame, node: Node) -> Value:
    path, project = as_text(_inner(frame, node)), frame.scope.project
    file = project.own_file(path.value) if isinstance(path, Known) and path.value.startswith("/") else None
    if not file:
        cause = frame.unknown("it includes a file that is not the app's own PHP", node)
        # A file whose result is used is taken to return settings, and to leave the variables alone.
        statement = node.parent
        while statement and statement.type in {"error_suppression_expression", "parenthesized_expression"}:
            statement = statement.parent
        if statement and statement.type == "expression_statement":
            frame.forget_all(cause)
        return cause
    inner = replace(frame, scope=Scope(project, file), returns=[])
    if inner.execute(file.root) is not Flow.ENDED:
        inner.add_return(Known(1))
    frame.take_variables_from(inner)
    if len(inner.returns) > 1:
        frame.forget_all(frame.unknown("an included file may return early", node))
    return inner.result()[0]


_HANDLERS: dict[str, Callable[[Frame, Node], Value]] = {
    "integer": literals.number,
    "float": literals.number,
    "string": literals.single_quoted,
    "encapsed_string": literals.double_quoted,
    "heredoc": literals.heredoc,
    "nowdoc": literals.heredoc,
    "array_creation_expression": literals.array,
    "boolean": lambda frame, node: frame.known(text(node).lower() == "true", node),
    "null": lambda frame, node: frame.known(None, node),
    **dict.fromkeys(NAME_TYPES, constants.constant),
    "class_constant_access_expression": constants.class_constant,
    "variable_name": lambda frame, node: frame.read(text(node)[1:]),
    "member_access_expression": _member,
    "subscript_expression": _subscript,
    "parenthesized_expression": _inner,
    "error_suppression_expression": _inner,
    "argument": _inner,
    "unary_op_expression": _unary,
    "cast_expression": _cast,
    "binary_expression": _binary,
    "conditional_expression": _conditional,
    "match_expression": _match,
    "assignment_expression": _assignment,
    "augmented_assignment_expression": _augmented_assignment,
    "update_expression": _update,
    "function_call_expression": calls.function_call,
    "scoped_call_expression": calls.static_call,
    "member_call_expression": calls.method_call,
    "anonymous_function": calls.closure,
    "arrow_function": calls.closure,
    **dict.fromkeys(INCLUDE_TYPES, _include),
}
