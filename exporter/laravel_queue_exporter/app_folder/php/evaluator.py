"""The entry points, which evaluate an expression, a file or a method. None of them raises."""

from collections.abc import Callable, Mapping, Sequence

from tree_sitter import Node

from laravel_queue_exporter.app_folder.php import expressions, statements
from laravel_queue_exporter.app_folder.php.calls import Arguments, find_method, invoke
from laravel_queue_exporter.app_folder.php.project import Project
from laravel_queue_exporter.app_folder.php.scope import MAX_STEPS, Flow, Frame, LimitError, Run, Scope
from laravel_queue_exporter.app_folder.php.source import PhpFile
from laravel_queue_exporter.app_folder.php.values import UndecidableError, Value
from laravel_queue_exporter.model.facts import Unknown

_NOT_GIVEN = Unknown("it is passed in when the app runs")


def evaluate(node: Node, scope: Scope) -> Value:
    """The value of an expression, or of an `argument` node."""
    return _guarded(scope, node, _NOT_GIVEN, lambda frame: frame.evaluate(node))


def evaluate_file(project: Project, file: PhpFile, variables: Mapping[str, Value] | None = None) -> Value:
    """What the file returns to `require`."""

    def run(frame: Frame) -> Value:
        if frame.execute(file.root) is not Flow.ENDED:
            frame.add_return(frame.known(1, file.root))
        return frame.result()[0]

    return _guarded(Scope(project, file, variables=variables or {}), file.root, None, run)


def call_method(
    scope: Scope, name: str, arguments: Sequence[Value] = ()
) -> tuple[Value, Mapping[str, Value]] | None:
    """Run a method of the scope's class, a parent or a trait; None if the app's code has none of that name.

    Gives the result, and the `this->name` variables after it. A parameter that is not passed is Unknown,
    whatever its default.
    """
    start = scope.called_class or scope.php_class
    found = find_method(scope, start, name) if start else None
    if not found:
        return None
    inner, method = found
    after: dict[str, Value] = {}

    def run(frame: Frame) -> Value:
        frame.write_all(scope.variables)
        value, properties = invoke(frame, method, Arguments(list(arguments)))
        after.update(properties)
        return value

    value = _guarded(inner, method, _NOT_GIVEN, run)
    return value, after or dict.fromkeys(scope.variables, value)


def _guarded(
    scope: Scope, node: Node, unassigned_cause: Unknown | None, run: Callable[[Frame], Value]
) -> Value:
    frame = Frame(
        Run(expressions.evaluate, statements.execute), scope, dict(scope.variables), unassigned_cause
    )
    if node.has_error:
        return frame.unknown("it has a PHP syntax error", node)
    try:
        value = run(frame)
    except UndecidableError as error:
        value = error.unknown
    except (LimitError, RecursionError):
        return frame.unknown(f"it takes more than the limit of {MAX_STEPS:,} steps to evaluate", node)
    return frame.unknown(value.why, node) if isinstance(value, Unknown) and not value.places else value
