"""The scope of an expression, and the state of its evaluation."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import TypeVar

from tree_sitter import Node

from laravel_queue_exporter.app_folder.php.project import Project
from laravel_queue_exporter.app_folder.php.source import PhpClass, PhpFile
from laravel_queue_exporter.app_folder.php.values import (
    Data,
    UndecidableError,
    Value,
    array_in,
    either,
    places_of,
)
from laravel_queue_exporter.model.facts import Known, Unknown

T = TypeVar("T")

MAX_STEPS = 200_000
MAX_DEPTH = 80
MAX_STRING_LENGTH = 65_536
MAX_ARRAY_ENTRIES = 50_000

THIS = "this->"
_ENTRIES_PER_STEP = 20
_CHARACTERS_PER_STEP = 500


@dataclass(frozen=True, slots=True)
class Scope:
    """What an expression can see. A variable that is not given is Unknown.

    Variables are named without `$`, and a property of `$this` as `this->name`.
    """

    project: Project
    file: PhpFile
    php_class: PhpClass | None = None  # what `self` means
    called_class: PhpClass | None = None  # what `static` and `$this` mean, if that differs
    variables: Mapping[str, Value] = field(default_factory=dict)


class Flow(Enum):
    """How a statement ends."""

    NEXT = auto()
    ENDED = auto()  # by return, exit or throw
    BREAK = auto()
    CONTINUE = auto()


class LimitError(Exception):
    """The step limit was reached, which ends the whole evaluation."""


@dataclass(slots=True)
class Run:
    """What all frames of one evaluation share."""

    expression: Callable[["Frame", Node], Value]
    statement: Callable[["Frame", Node], Flow]
    steps_left: int = MAX_STEPS
    constants: dict[str, Value] = field(default_factory=dict)

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise LimitError

    def define(self, name: str, value: Value) -> None:
        """Defines a constant as `define()` does: the first definition stays."""
        self.constants.setdefault(name, value)

    def set_constant(self, name: str, value: Value) -> None:
        self.constants[name] = value


@dataclass(slots=True)
class Frame:
    """The variables of one file or function, on one path through it."""

    run: Run
    scope: Scope
    variables: dict[str, Value]
    # Why a variable that was never assigned may still have a value.
    unassigned_cause: Unknown | None = None
    # Why this path may not be taken.
    uncertainty: Unknown | None = None
    # Variables that a reference can change at any time.
    aliased: dict[str, Unknown] = field(default_factory=dict)
    # Each return so far: its value, and the properties of $this at that point.
    returns: list[tuple[Value, dict[str, Value]]] = field(default_factory=list)

    def evaluate(self, node: Node) -> Value:
        try:
            value = self.bounded(self._descend(self.run.expression, node))
        except UndecidableError as error:
            value = error.unknown
        return value if value.places else replace(value, places=(self.scope.file.place(node),))

    def execute(self, node: Node) -> Flow:
        return self._descend(self.run.statement, node)

    def _descend(self, handle: Callable[["Frame", Node], T], node: Node) -> T:
        self.run.spend(1)
        project = self.scope.project
        if project.depth >= MAX_DEPTH:
            raise UndecidableError(f"it nests deeper than the limit of {MAX_DEPTH}")
        project.enter_node()
        try:
            return handle(self, node)
        finally:
            project.leave_node()

    def bounded(self, value: Value) -> Value:
        """The value, if it is within the limits. A large one costs more steps."""
        if array := array_in(value):
            self.run.spend(array.total_entries // _ENTRIES_PER_STEP)
            if array.total_entries > MAX_ARRAY_ENTRIES or array.depth > MAX_DEPTH:
                return Unknown(f"an array is over the limit of {MAX_ARRAY_ENTRIES:,} entries, or too deep")
        elif isinstance(value, Known) and isinstance(value.value, str):
            self.run.spend(len(value.value) // _CHARACTERS_PER_STEP)
            if len(value.value) > MAX_STRING_LENGTH:
                return Unknown(f"a string is over the limit of {MAX_STRING_LENGTH:,} characters")
        return value

    def known(self, data: Data, node: Node, *sources: Value) -> Value:
        return Known(data, places_of(*sources, Known(None, (self.scope.file.place(node),))))

    def unknown(self, why: str, node: Node) -> Unknown:
        return Unknown(why, (self.scope.file.place(node),))

    def read(self, name: str) -> Value:
        if value := self.aliased.get(name) or self.variables.get(name):
            return value
        if self.unassigned_cause or name.startswith((THIS, "_")) or name in {"this", "GLOBALS", "app"}:
            return Unknown(f"${name} is set only when the app runs")
        return Known(None)

    def write(self, name: str, value: Value) -> None:
        self.variables[name] = value

    def write_all(self, variables: Mapping[str, Value]) -> None:
        self.variables.update(variables)

    def forget_all(self, cause: Unknown) -> None:
        """Makes every variable Unknown, including those that were never assigned."""
        self.variables = dict.fromkeys(self.variables, cause)
        self.unassigned_cause = cause

    def take_variables_from(self, other: "Frame") -> None:
        self.variables, self.unassigned_cause = other.variables, other.unassigned_cause

    def mark_aliased(self, names: Iterable[str], cause: Unknown) -> None:
        self.aliased.update(dict.fromkeys(names, cause))

    def mark_uncertain(self, cause: Unknown) -> None:
        """Records that the rest of this path may not be reached."""
        self.uncertainty = self.uncertainty or cause

    @property
    def properties(self) -> dict[str, Value]:
        return {name: value for name, value in self.variables.items() if name.startswith(THIS)}

    def fork(self, uncertainty: Unknown) -> "Frame":
        """A copy of this frame, for a path that may not be taken."""
        self.run.spend(len(self.variables) // _ENTRIES_PER_STEP)
        return replace(self, variables=dict(self.variables), uncertainty=uncertainty)

    def join(self, first: "Frame", second: "Frame", uncertainty: Unknown) -> None:
        """Keeps the variables that are the same after both paths. The others become Unknown."""
        names = {**first.variables, **second.variables}
        self.variables = {name: either(first.read(name), second.read(name), uncertainty) for name in names}
        self.unassigned_cause = first.unassigned_cause or second.unassigned_cause

    def add_return(self, value: Value) -> None:
        self.returns.append((value, self.properties))

    def result(self) -> tuple[Value, dict[str, Value]]:
        """The return value and the properties, as far as they are the same for every return."""
        if not self.returns:
            return Unknown("it ends with an exception or an exit"), {}
        value, properties = self.returns[0]
        uncertainty = self.uncertainty or Unknown(
            "it depends on a condition that only the running app can decide"
        )
        for other, others in self.returns[1:]:
            value = either(value, other, uncertainty)
            properties = {
                name: either(properties.get(name, uncertainty), others.get(name, uncertainty), uncertainty)
                for name in {**properties, **others}
            }
        return value, properties
