"""Calls: of PHP's and Laravel's pure functions, of closures, and of the app's own functions and methods."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from tree_sitter import Node

from laravel_queue_exporter.app_folder.php.assignments import alias, forget, forget_arguments, forget_effects
from laravel_queue_exporter.app_folder.php.constants import class_named
from laravel_queue_exporter.app_folder.php.conversions import to_string
from laravel_queue_exporter.app_folder.php.library import FUNCTIONS, PARAMETER_NAMES
from laravel_queue_exporter.app_folder.php.operators import CASTS
from laravel_queue_exporter.app_folder.php.scope import THIS, Flow, Frame, Scope
from laravel_queue_exporter.app_folder.php.source import NAME_TYPES, PhpClass, children, part, text
from laravel_queue_exporter.app_folder.php.values import (
    Closure,
    PhpArray,
    UndecidableError,
    Value,
    also_at,
    array_of,
    data_of,
    places_of,
)
from laravel_queue_exporter.model.facts import Known, Unknown


@dataclass(frozen=True, slots=True)
class Arguments:
    """The arguments of a call, and the syntax node of each positional one."""

    values: list[Value]
    named: dict[str, Value] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)


def _arguments(frame: Frame, call: Node) -> Arguments:
    values: list[Value] = []
    named: dict[str, Value] = {}
    nodes: list[Node] = []
    for argument in children(call.child_by_field_name("arguments")):
        if argument.type == "variadic_placeholder":
            raise UndecidableError("a function is passed as a value")
        node = children(argument)[-1]
        if node.type == "variadic_unpacking":
            for key, value in array_of(frame.evaluate(children(node)[0])).exact().items():
                if isinstance(key, str):
                    named[key] = value
                else:
                    values.append(value)
        elif name := text(argument.child_by_field_name("name")):
            named[name] = frame.evaluate(node)
        else:
            values.append(frame.evaluate(node))
            nodes.append(node)
    return Arguments(values, named, nodes)


def function_call(frame: Frame, node: Node) -> Value:
    callee = part(node, "function")
    file, project = frame.scope.file, frame.scope.project
    if callee.type not in NAME_TYPES:
        closure = data_of(frame.evaluate(callee))
        arguments = _arguments(frame, node)
        if not isinstance(closure, Closure) or arguments.named:
            raise UndecidableError("the function is chosen when the app runs")
        return closure.call(arguments.values)
    name = file.resolve(callee, "function")
    arguments = _arguments(frame, node)
    if name.lower() == "define" and len(arguments.values) > 1:
        defined = to_string(data_of(arguments.values[0]))
        frame.run.define(defined, frame.uncertainty or arguments.values[1])
    if result := _provided(frame, node, name.lower(), arguments):
        return result
    own = file.functions.get(name.lower()) or file.functions.get(file.resolve(callee).lower())
    if found := (file, own) if own else project.find_function(name):
        return _call_own(frame, node, Scope(project, found[0]), found[1], arguments)
    return _not_followed(frame, node, name)


def static_call(frame: Frame, node: Node) -> Value:
    owner = part(node, "scope")
    class_name, found = class_named(frame.scope, owner)
    name = text(part(node, "name"))
    arguments = _arguments(frame, node)
    if not found:
        # Laravel's classes also go by a bare alias.
        short = class_name.removeprefix("Illuminate\\Support\\").removeprefix("Facades\\")
        result = _provided(frame, node, f"{short}::{name}".lower(), arguments)
        return result or _not_followed(frame, node, f"{class_name}::{name}")
    forwards = text(owner).lower() in {"self", "static", "parent"}
    called = (frame.scope.called_class or frame.scope.php_class) if forwards else found
    method = find_method(replace(frame.scope, called_class=called), found, name)
    if not method:
        return _not_followed(frame, node, f"{class_name}::{name}")
    return _call_own(frame, node, *method, arguments)


def method_call(frame: Frame, node: Node) -> Value:
    owner, name = part(node, "object"), text(part(node, "name"))
    called = frame.scope.called_class or frame.scope.php_class
    if text(owner) == "$this" and called and (method := find_method(frame.scope, called, name)):
        return _call_own(frame, node, *method, _arguments(frame, node))
    cause = frame.unknown(f"->{name}() is not evaluated", node)
    frame.evaluate(owner)
    forget_effects(frame, part(node, "arguments"), cause)
    return cause


def find_method(scope: Scope, start: PhpClass, name: str) -> tuple[Scope, Node] | None:
    for holder in scope.project.lineage(start):
        method = holder.method(name)
        if method and method.child_by_field_name("body"):
            return Scope(scope.project, holder.file, holder, scope.called_class or start), method
    return None


def _not_followed(frame: Frame, node: Node, name: str) -> Unknown:
    cause = frame.unknown(f"{name}() is not evaluated", node)
    forget_arguments(frame, node, cause)
    return cause


def _provided(frame: Frame, node: Node, name: str, arguments: Arguments) -> Value | None:
    """The result of a function that this package or the project's owner implements."""
    values = list(arguments.values)
    for parameter in PARAMETER_NAMES.get(name, ())[len(values) :]:
        if parameter not in arguments.named:
            break
        values.append(arguments.named[parameter])
    app_function = frame.scope.project.functions.get(name)
    if not app_function and name not in FUNCTIONS:
        return None
    if len(values) != len(arguments.values) + len(arguments.named):
        raise UndecidableError(f"{name}() is not evaluated with named arguments")
    if app_function:
        if name == "putenv":
            values = [_setting_of(frame, node, values)]
        return also_at(app_function(values), (frame.scope.file.place(node),))
    try:
        _signature(name).bind(*values)
    except TypeError:
        return _not_followed(frame, node, name)
    result = FUNCTIONS[name](*values)
    if isinstance(result, Known | Unknown):
        return also_at(result, (frame.scope.file.place(node),))
    return frame.known(result, node, *values)


@cache
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(FUNCTIONS[name])


def _setting_of(frame: Frame, call: Node, values: list[Value]) -> Value:
    """The argument of putenv(). If it is uncertain, only the variable's name and the cause are passed."""
    uncertainty = frame.uncertainty or next((value for value in values if isinstance(value, Unknown)), None)
    name = re.search(r"\(\s*['\"](\w+)=", text(call))
    if uncertainty and name:
        return Known(PhpArray({name[1]: uncertainty}))
    return uncertainty or next(iter(values), Known(None))


def _call_own(frame: Frame, call: Node, scope: Scope, function: Node, arguments: Arguments) -> Value:
    owner = call.child_by_field_name("object") or call.child_by_field_name("scope")
    on_this = text(owner).lower() in {"$this", "parent", "self", "static"}
    callee = Frame(frame.run, scope, frame.properties if on_this else {}, uncertainty=frame.uncertainty)
    value, properties = invoke(callee, function, arguments)
    if on_this:
        frame.write_all(properties)
    for parameter, node in zip(children(part(function, "parameters")), arguments.nodes, strict=False):
        if parameter.child_by_field_name("reference_modifier"):
            forget(frame, node, frame.unknown("a function writes to its argument", call))
    return replace(value, places=places_of(value, frame.known(None, call)))


def invoke(frame: Frame, function: Node, arguments: Arguments) -> tuple[Value, Mapping[str, Value]]:
    """Run a function in its own frame. Gives its result, and the properties of `$this` after it."""
    for index, parameter in enumerate(children(part(function, "parameters"))):
        name = text(part(parameter, "name")).lstrip("&$ ")
        default = parameter.child_by_field_name("default_value")
        if parameter.type == "variadic_parameter":
            frame.write(name, Known(PhpArray.of(arguments.values[index:])))
            continue
        value = (
            next(iter(arguments.values[index:]), None)
            or arguments.named.get(name)
            or frame.unassigned_cause
            or (frame.evaluate(default) if default else frame.unknown(f"${name} is not passed", parameter))
        )
        frame.write(name, _coerced(value, parameter.child_by_field_name("type")))
        if parameter.type == "property_promotion_parameter":
            frame.write(THIS + name, frame.variables[name])
    body = part(function, "body")
    if function.type == "arrow_function":
        frame.add_return(frame.evaluate(body))
    elif frame.execute(body) is not Flow.ENDED:
        frame.add_return(Known(None))
    value, properties = frame.result()
    return _coerced(value, function.child_by_field_name("return_type")), properties


def _coerced(value: Value, declared_type: Node | None) -> Value:
    """Converts a value as PHP does for a declared scalar type."""
    name = text(declared_type).lstrip("?").lower().removesuffix("|null")
    if isinstance(value, Unknown) or value.value is None or name not in {"int", "string", "float", "bool"}:
        return value
    data = CASTS[name](value.value)
    return value if type(data) is type(value.value) else Known(data, value.places)


def closure(frame: Frame, node: Node) -> Value:
    captured = dict(frame.variables) if node.type == "arrow_function" else frame.properties
    shared: dict[str, Unknown] = {}
    for clause in children(node):
        for used in children(clause) if clause.type == "anonymous_function_use_clause" else ():
            name = text(used).lstrip("&$ ")
            if used.type == "by_ref":
                shared[name] = frame.unknown(f"a closure writes to ${name}", used)
                alias(frame, used, shared[name])
            captured[name] = frame.read(name)
    if node.type == "arrow_function":
        shared = dict(frame.aliased)
    unassigned_cause = frame.unassigned_cause if node.type == "arrow_function" else None

    def call(values: list[Value]) -> Value:
        inner = Frame(
            frame.run, frame.scope, dict(captured), unassigned_cause, frame.uncertainty, dict(shared)
        )
        return invoke(inner, node, Arguments(values))[0]

    return frame.known(Closure(call), node)
