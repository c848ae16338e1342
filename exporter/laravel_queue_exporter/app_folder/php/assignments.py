"""Assigns variables, and marks as Unknown those that unevaluated code may have written."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from laravel_queue_exporter.app_folder.php.conversions import to_key
from laravel_queue_exporter.app_folder.php.scope import THIS, Frame
from laravel_queue_exporter.app_folder.php.source import CLASS_TYPES, children, descendants, text
from laravel_queue_exporter.app_folder.php.values import (
    ArrayBuilder,
    PhpArray,
    UndecidableError,
    Value,
    array_in,
    array_of,
    lookup,
)
from laravel_queue_exporter.model.facts import Known, Unknown

INCLUDE_TYPES = frozenset(
    {"include_expression", "include_once_expression", "require_expression", "require_once_expression"}
)
_OWN_VARIABLES = CLASS_TYPES | {"function_definition", "arrow_function"}
_ASSIGNMENT_TYPES = frozenset({"assignment_expression", "augmented_assignment_expression"})
_ALIASING_TYPES = frozenset(
    {"by_ref", "reference_assignment_expression", "global_declaration", "function_static_declaration"}
)
# Laravel's Arr::set() and similar functions, which write to one key of their first argument.
_BY_DOTTED_KEY = ("data_fill", "data_forget", "data_set", "forget", "pull", "set")
_DOTTED_KEY = re.compile(r"['\"]([\w.-]+)['\"]")
# The functions that write to an argument, and which one.
_BY_REFERENCE = {
    **dict.fromkeys(
        (
            "array_multisort", "array_pop", "array_push", "array_shift", "array_splice", "array_unshift",
            "array_walk", "array_walk_recursive", "arsort", "asort", "krsort", "ksort", "natsort", "rsort",
            "settype", "shuffle", "sort", "uasort", "uksort", "usort", *_BY_DOTTED_KEY,
        ),
        0,
    ),
    "exec": 1,
    "parse_str": 1,
    "preg_match": 2,
    "preg_match_all": 2,
}  # fmt: skip


def variable_name(node: Node) -> str | None:
    """The name in `$name` or `$this->name`."""
    if node.type == "variable_name":
        return text(node)[1:]
    if node.type == "member_access_expression" and text(node.child_by_field_name("object")) == "$this":
        return THIS + text(node.child_by_field_name("name"))
    return None


def _path(target: Node) -> tuple[Node, list[Node | None]]:
    """The variable and the keys of `$a['b'][]`."""
    keys: list[Node | None] = []
    while target.type == "subscript_expression":
        target, *key = children(target)
        keys.append(key[0] if key else None)
    return target, keys[::-1]


def assign(frame: Frame, target: Node, value: Value | None) -> None:
    """Writes to a variable, an array entry or a list of them. A value of None unsets the target."""
    if target.type == "list_literal" and value:
        _destructure(frame, target, value)
        return
    base, keys = _path(target)
    if name := variable_name(base):
        path = [frame.evaluate(key) if key else None for key in keys]
        try:
            written = _written(frame.read(name), path, value) if path else value or Known(None)
        except (UndecidableError, RecursionError):
            written = frame.unknown(f"a write to ${name} cannot be followed", target)
        frame.write(name, frame.bounded(written))
    elif base.type == "dynamic_variable_name":
        frame.forget_all(frame.unknown("a variable's name is computed", target))


def _written(container: Value, path: list[Value | None], value: Value | None) -> Value:
    if isinstance(container, Unknown):
        return container
    if container.value is None and value is None:
        return container
    array = PhpArray({}) if container.value is None else array_of(container)
    builder = ArrayBuilder(array)
    step, *rest = path
    if isinstance(step, Unknown):
        builder.overwrite_any(step)
    elif step is None:
        builder.append(_written(Known(None), rest, value) if rest else value or Known(None))
    else:
        key = to_key(step.value)
        inner = array.get(key)
        if value is None and not (rest and inner):
            kept = {name: entry for name, entry in array.entries.items() if name != key}
            if isinstance(key, int) and inner:  # PHP remembers the highest index
                raise UndecidableError("an index is unset")
            return Known(array.with_entries(kept), container.places)
        builder.put(key, _written(inner or Known(None), rest, value) if rest else value or Known(None))
    return Known(builder.build(), container.places or (value.places if value else ()))


def _destructure(frame: Frame, targets: Node, value: Value) -> None:
    index = 0
    key: Value | None = None
    for child in targets.children:
        if child.type == ",":
            index += 1
        elif child.is_named and child.type != "comment":
            if child.next_sibling and child.next_sibling.type == "=>":
                key = frame.evaluate(child)
                continue
            step = key or Known(index)
            entry = step if isinstance(step, Unknown) else lookup(value, to_key(step.value))
            assign(frame, child, entry or Known(None))


def forget(frame: Frame, target: Node, cause: Unknown, below: Sequence[str] = ()) -> None:
    """Makes a target Unknown, down to the last of its keys that is a literal."""
    base, keys = _path(target)
    name = variable_name(base)
    if not name:
        for inner in filter(None, map(variable_name, descendants(base))):
            frame.write(inner, cause)
        return
    path: list[Value | None] = []
    for key in keys:
        if not key or key.type != "string":
            break
        path.append(frame.evaluate(key))
    else:
        path.extend(map(Known, below))
    try:
        written = _written(frame.read(name), path, cause) if path and array_in(frame.read(name)) else cause
    except (UndecidableError, RecursionError):
        written = cause
    array = array_in(written)
    frame.write(name, _made_uncertain(written, path, cause) if array else written)


def _made_uncertain(value: Value, path: list[Value | None], cause: Unknown) -> Value:
    """The write along `path` may not have happened, so the keys that it added may be absent."""
    array = array_in(value)
    if not array or not path or not isinstance(path[0], Known):
        return value
    key = to_key(path[0].value)
    entries = {**array.entries, key: _made_uncertain(array.entries[key], path[1:], cause)}
    return Known(PhpArray(entries, array.uncertainty or cause, is_open=array.open), value.places)


def forget_effects(frame: Frame, code: Node, cause: Unknown) -> None:
    """Account for code that is not evaluated: whatever it may write becomes Unknown."""
    for node in descendants(code, _OWN_VARIABLES):
        frame.run.spend(1)
        if node.type in _ALIASING_TYPES:
            alias(frame, node, cause)
        elif node.type in INCLUDE_TYPES:
            frame.forget_all(cause)
        elif node.type in {"function_call_expression", "scoped_call_expression"}:
            forget_arguments(frame, node, cause)
        for target in _targets(node):
            forget(frame, target, cause)


def _targets(node: Node) -> list[Node]:
    if node.type in _ASSIGNMENT_TYPES:
        return children(node)[:1]
    if node.type in {"update_expression", "unset_statement"}:
        return children(node)
    if node.type == "foreach_statement":
        subject, target = children(node)[:2]
        return [subject, target] if "&" in text(target) else [target]
    return []


def alias(frame: Frame, node: Node, cause: Unknown) -> None:
    frame.mark_aliased(filter(None, map(variable_name, descendants(node))), cause)


def forget_arguments(frame: Frame, call: Node, cause: Unknown) -> None:
    """Account for a call that is not evaluated."""
    callee = call.child_by_field_name("function") or call.child_by_field_name("name")
    name = text(callee).lstrip("\\").lower()
    if name in {"extract", "eval"}:
        frame.forget_all(cause)
    elif (index := _BY_REFERENCE.get(name)) is not None:
        arguments = children(call.child_by_field_name("arguments"))[index:]
        dotted = _DOTTED_KEY.fullmatch("".join(map(text, arguments[1:2]))) if name in _BY_DOTTED_KEY else None
        if arguments:
            inner = children(arguments[0])
            forget(frame, inner[-1] if inner else arguments[0], cause, dotted[1].split(".") if dotted else ())
