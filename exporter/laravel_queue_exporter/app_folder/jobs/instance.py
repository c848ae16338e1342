"""What Laravel would see on a new instance of a class, with its parents and traits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tree_sitter import Node

from laravel_queue_exporter.app_folder.jobs.syntax import (
    CALLS,
    arguments_of,
    called_name,
    is_unconditional,
    receiver,
)
from laravel_queue_exporter.app_folder.jobs.values import is_null
from laravel_queue_exporter.app_folder.php import (
    PhpArray,
    PhpClass,
    Project,
    Scope,
    Value,
    call_method,
    children,
    descendants,
    evaluate,
    text,
)
from laravel_queue_exporter.model.facts import Known, Unknown

CONSTRUCTOR = "__construct"

_ATTRIBUTES = "Illuminate\\Queue\\Attributes\\"
_NULL: Value = Known(None)
_MAX_METHODS = 50


@dataclass(frozen=True, slots=True)
class Property:
    """A declared property. `level` counts the parents between the class and its declaration."""

    holder: PhpClass
    node: Node
    level: int
    is_public: bool
    is_promoted: bool


@dataclass(frozen=True, slots=True)
class Reached:
    """A syntax node that a method can reach. `is_certain` is false if it is reached under a condition."""

    node: Node
    scope: Scope
    is_certain: bool


class Instance:
    """One class, with all that it inherits from the app's own code."""

    def __init__(self, project: Project, php_class: PhpClass, *, reads_attributes: bool) -> None:
        self.project = project
        self.php_class = php_class
        self.place = php_class.file.place(php_class.node.child_by_field_name("name") or php_class.node)
        self.lineage = list(project.lineage(php_class))
        self._reads_attributes = reads_attributes
        self._is_constructed = True

    def skip_constructor(self) -> None:
        """Ignores the constructor, as Laravel does for a listener. Call it before reading any setting."""
        self._is_constructed = False

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the class and of its parents, interfaces and traits, including those in packages."""
        found = [self.php_class.name]
        for kind in ("parents", "interfaces", "traits"):
            found += [name for holder in self.lineage for name in getattr(holder, kind)]
        return tuple(found)

    @cached_property
    def classes(self) -> list[PhpClass]:
        """The class, then its parents."""
        return [holder for holder in self.lineage if holder.node.type == "class_declaration"]

    @cached_property
    def properties(self) -> dict[str, Property]:
        found: dict[str, Property] = {}
        level = -1
        for holder in self.lineage:
            level += holder in self.classes
            for declaration, node in _declared_properties(holder):
                modifiers = {
                    text(child).lower() for child in declaration.children if "modifier" in child.type
                }
                is_public = modifiers.isdisjoint({"private", "protected", "static"})
                name = text(node.child_by_field_name("name")).lstrip("&$")
                found.setdefault(name, Property(holder, node, level, is_public, node == declaration))
        return found

    def mentions(self, word: str) -> bool:
        return word.encode() in self._source

    @cached_property
    def _source(self) -> bytes:
        return b"\n".join(holder.file.source for holder in self.lineage)

    def method(self, name: str, start: PhpClass | None = None) -> tuple[PhpClass, Node] | None:
        if name == CONSTRUCTOR and not self._is_constructed:
            return None
        holders = self.project.lineage(start) if start else self.lineage
        found = ((holder, holder.method(name)) for holder in holders)
        return next(
            ((holder, node) for holder, node in found if node and node.child_by_field_name("body")), None
        )

    def result_of(self, name: str) -> Value | None:
        """What a method returns, or None if there is no such method."""
        if not (self.mentions(name) and self.method(name)):
            return None
        called = call_method(replace(self._scope(self.php_class), variables=self._state), name)
        return called[0] if called else None

    def setting(self, name: str, attribute: str = "") -> Value:
        """Reads a setting in Laravel's order: constructor, subclass's property, attribute, property."""
        declared = self.properties.get(name)
        visible = declared is None or declared.is_public
        default = self._default(declared) if declared and visible else _NULL
        value = default
        if visible and (self.mentions(f"->{name}") or (declared and declared.is_promoted)):
            value = self._state.get(f"this->{name}", default)
        changed = not is_null(value) and (isinstance(value, Unknown) or _data(value) != _data(default))
        found = self._attribute(attribute) if attribute and self._reads_attributes else None
        if changed or not found:
            return value
        level, from_attribute = found
        return value if declared and visible and declared.level < level else from_attribute

    def reached_from(self, method: str) -> Iterator[Reached]:
        """The code of a method, and of the class's other methods where it calls them."""
        seen: set[Node] = set()

        def walk(found: tuple[PhpClass, Node] | None, *, is_certain: bool) -> Iterator[Reached]:
            if found is None or found[1] in seen or len(seen) > _MAX_METHODS:
                return
            holder, body = found
            seen.add(body)
            scope = replace(self._scope(holder), variables=self._state)
            for node in descendants(body):
                yield Reached(node, scope, is_certain)
                if node.type in CALLS and (callee := self._callee(node, holder)):
                    yield from walk(callee, is_certain=is_certain and is_unconditional(node))

        return walk(self.method(method), is_certain=True)

    def _callee(self, call: Node, holder: PhpClass) -> tuple[PhpClass, Node] | None:
        owner = text(receiver(call)).lower()
        if owner == "parent" and holder in self.classes[:-1]:
            return self.method(called_name(call), self.classes[self.classes.index(holder) + 1])
        return self.method(called_name(call)) if owner in {"$this", "self", "static"} else None

    def _scope(self, holder: PhpClass) -> Scope:
        return Scope(self.project, holder.file, holder, self.php_class)

    def _default(self, declared: Property) -> Value:
        node = declared.node.child_by_field_name("default_value")
        return evaluate(node, self._scope(declared.holder)) if node and not declared.is_promoted else _NULL

    @cached_property
    def _state(self) -> dict[str, Value]:
        """The properties once the constructor has run."""
        state = {f"this->{name}": self._default(declared) for name, declared in self.properties.items()}
        if self.method(CONSTRUCTOR):
            called = call_method(replace(self._scope(self.php_class), variables=state), CONSTRUCTOR)
            state.update(called[1] if called else {})
        return state

    def _attribute(self, name: str) -> tuple[int, Value] | None:
        for level, owner in enumerate(self.classes if self.mentions("#[") else ()):
            for holder in (owner, *filter(None, map(self.project.find_class, owner.traits))):
                for group in children(holder.node.child_by_field_name("attributes")):
                    for node in children(group):
                        if holder.file.resolve(children(node)[0]) == _ATTRIBUTES + name:
                            return level, self._attribute_value(node, holder)
        return None

    def _attribute_value(self, node: Node, holder: PhpClass) -> Value:
        values = [evaluate(argument, self._scope(holder)) for argument in arguments_of(node)]
        if len(values) == 1:
            return values[0]
        return Known(PhpArray.of(values) if values else True, (holder.file.place(node),))


def _data(value: Value) -> object:
    return value.value if isinstance(value, Known) else value


def _declared_properties(holder: PhpClass) -> Iterator[tuple[Node, Node]]:
    """Yields each property with the declaration that holds its modifiers."""
    for member in holder.members:
        if member.type == "property_declaration":
            yield from ((member, node) for node in member.named_children if node.type == "property_element")
    if constructor := holder.method(CONSTRUCTOR):
        parameters = children(constructor.child_by_field_name("parameters"))
        yield from ((node, node) for node in parameters if node.type == "property_promotion_parameter")
