"""Statements. If a condition is unknown, both paths are followed, and only what they agree on is kept."""

from collections.abc import Callable, Sequence

from tree_sitter import Node

from laravel_queue_exporter.app_folder.php.assignments import alias, assign, forget_effects
from laravel_queue_exporter.app_folder.php.conversions import as_bool, compare
from laravel_queue_exporter.app_folder.php.scope import Flow, Frame
from laravel_queue_exporter.app_folder.php.source import CLASS_TYPES, children, descendants, part, text
from laravel_queue_exporter.app_folder.php.values import UndecidableError, array_of, data_of
from laravel_queue_exporter.model.facts import Known, Unknown

_DECLARATIONS = CLASS_TYPES | {
    "declare_statement", "echo_statement", "empty_statement", "function_definition", "namespace_name",
    "namespace_use_declaration", "php_tag", "php_end_tag", "text", "text_interpolation",
}  # fmt: skip
_JUMP_TARGETS = frozenset({"foreach_statement", "switch_statement"})
_FUNCTION_TYPES = CLASS_TYPES | {"function_definition", "anonymous_function", "anonymous_class"}


class _UncertainJumpError(UndecidableError):
    """A break or continue may or may not happen, so its whole loop cannot be followed."""


def execute(frame: Frame, node: Node) -> Flow:
    if node.type in _DECLARATIONS:
        return Flow.NEXT
    handler = _HANDLERS.get(node.type)
    if not handler:
        return _skip(frame, node, frame.unknown(f"a {node.type.replace('_', ' ')} is not evaluated", node))
    try:
        return handler(frame, node)
    except UndecidableError as error:
        if isinstance(error, _UncertainJumpError) and node.type not in _JUMP_TARGETS:
            raise
        cause = error.unknown
        return _skip(frame, node, cause if cause.places else frame.unknown(cause.why, node))


def _skip(frame: Frame, node: Node, cause: Unknown) -> Flow:
    forget_effects(frame, node, cause)
    kinds = {inner.type for inner in descendants(node, _FUNCTION_TYPES)}
    if kinds & {"return_statement", "goto_statement"}:
        frame.add_return(cause)
    jumps = kinds & {"break_statement", "continue_statement"}
    if jumps and node.type in {"if_statement", "try_statement", "compound_statement", "colon_block"}:
        raise _UncertainJumpError(cause)
    return Flow.NEXT


def _sequence(frame: Frame, nodes: Sequence[Node]) -> Flow:
    for node in nodes:
        if (flow := frame.execute(node)) is not Flow.NEXT:
            return flow
    return Flow.NEXT


def _block(frame: Frame, node: Node) -> Flow:
    return _sequence(frame, children(node))


def _expression(frame: Frame, node: Node) -> Flow:
    expression = children(node)[0]
    callee = expression.child_by_field_name("function") or expression
    if expression.type == "throw_expression" or text(callee).lower() in {"exit", "die", "abort", "dd"}:
        return Flow.ENDED
    frame.evaluate(expression)
    return Flow.NEXT


def _return(frame: Frame, node: Node) -> Flow:
    frame.add_return(frame.evaluate(children(node)[0]) if children(node) else frame.known(None, node))
    return Flow.ENDED


def _if(frame: Frame, node: Node) -> Flow:
    return _branches(frame, [node, *node.children_by_field_name("alternative")])


def _branches(frame: Frame, clauses: Sequence[Node]) -> Flow:
    for index, clause in enumerate(clauses):
        if clause.type == "else_clause":
            return frame.execute(part(clause, "body"))
        condition = as_bool(frame.evaluate(part(clause, "condition")))
        if isinstance(condition, Unknown):
            taken, other = frame.fork(condition), frame.fork(condition)
            flows = taken.execute(part(clause, "body")), _branches(other, clauses[index + 1 :])
            return _rejoin(frame, (taken, other), flows, condition)
        if condition.value:
            return frame.execute(part(clause, "body"))
    return Flow.NEXT


def _rejoin(frame: Frame, paths: tuple[Frame, Frame], flows: tuple[Flow, Flow], uncertainty: Unknown) -> Flow:
    live = [(path, flow) for path, flow in zip(paths, flows, strict=True) if flow is not Flow.ENDED]
    if frame.returns:
        frame.mark_uncertain(uncertainty)
    if not live:
        return Flow.ENDED
    if live[0][1] is not live[-1][1]:
        raise _UncertainJumpError(uncertainty)
    frame.join(live[0][0], live[-1][0], uncertainty)
    return live[0][1]


def _foreach(frame: Frame, node: Node) -> Flow:
    subject, target, *body = children(node)
    key_target, value_target = children(target) if target.type == "pair" else (None, target)
    if "&" in text(target):
        raise UndecidableError("a loop writes through a reference")
    array = frame.evaluate(subject)
    for key, value in array_of(array).exact().items():
        frame.run.spend(1)
        assign(frame, value_target, value)
        if key_target:
            assign(frame, key_target, Known(key, array.places))
        flow = _sequence(frame, body)
        if flow in {Flow.ENDED, Flow.BREAK}:
            return Flow.NEXT if flow is Flow.BREAK else flow
    return Flow.NEXT


def _switch(frame: Frame, node: Node) -> Flow:
    subject = data_of(frame.evaluate(part(node, "condition")))
    cases = children(part(node, "body"))
    matching = (
        case
        for case in cases
        if case.type == "case_statement"
        and not compare(subject, data_of(frame.evaluate(part(case, "value"))))
    )
    first = next(matching, None) or next((case for case in cases if case.type == "default_statement"), None)
    for case in cases[cases.index(first) :] if first else ():
        body = children(case)[1:] if case.type == "case_statement" else children(case)
        flow = _sequence(frame, body)
        if flow is not Flow.NEXT:
            return flow if flow is Flow.ENDED else Flow.NEXT
    return Flow.NEXT


def _jump(frame: Frame, node: Node) -> Flow:
    if children(node):
        frame.add_return(frame.unknown("a jump out of several loops is not followed", node))
    return Flow.BREAK if node.type == "break_statement" else Flow.CONTINUE


def _unset(frame: Frame, node: Node) -> Flow:
    for target in children(node):
        assign(frame, target, None)
    return Flow.NEXT


def _constants(frame: Frame, node: Node) -> Flow:
    for element in children(node):
        name, value = children(element)
        frame.run.set_constant(text(name), frame.evaluate(value))
    return Flow.NEXT


def _shared_variables(frame: Frame, node: Node) -> Flow:
    alias(frame, node, frame.unknown("a global or static variable is set only when the app runs", node))
    return Flow.NEXT


_HANDLERS: dict[str, Callable[[Frame, Node], Flow]] = {
    "program": _block,
    "namespace_definition": _block,
    "compound_statement": _block,
    "colon_block": _block,
    "expression_statement": _expression,
    "return_statement": _return,
    "exit_statement": lambda _frame, _node: Flow.ENDED,
    "if_statement": _if,
    "foreach_statement": _foreach,
    "switch_statement": _switch,
    "break_statement": _jump,
    "continue_statement": _jump,
    "unset_statement": _unset,
    "const_declaration": _constants,
    "global_declaration": _shared_variables,
    "function_static_declaration": _shared_variables,
}
