"""Checks one section of the file at a time, and collects mistakes with their lines."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError, ValidationInfo

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.settings.file.tree import Mistake, Node, child_path, parse_tree
from laravel_queue_exporter.settings.file.variables import substitute
from laravel_queue_exporter.settings.values import did_you_mean

MAX_MISTAKES_SHOWN = 50


class Section(BaseModel):
    """The keys of one mapping.

    A nested section is typed `object` and read by itself, so that one mistake never hides another.
    """

    model_config = ConfigDict(extra="ignore", frozen=True, hide_input_in_errors=True)

    @classmethod
    def refusal_of(cls, key: str) -> str:
        """Why a key that is not a field is refused."""
        hint = did_you_mean(key, cls.model_fields) or f"; the keys here are {', '.join(cls.model_fields)}"
        return f"unknown key{hint}"


S = TypeVar("S", bound=Section)
T = TypeVar("T")


class Document:
    """A parsed config file, and what has been found wrong with it so far."""

    def __init__(self, file: Path, environment: Mapping[str, str]) -> None:
        self.file = file
        self.folder = file.absolute().parent
        self.environment = environment
        self.root, self._mistakes = parse_tree(file)

    def read(self, node: Node | None, section: type[S], required: Iterable[str] = ()) -> S | None:
        """None when the section is absent or has a wrong value. `required` adds to its own required keys."""
        if node is None or not self._is_mapping(node):
            return None
        unknown = [key for key in node.entries if key not in section.model_fields]
        for key in unknown:
            self.refuse(node.entries[key], section.refusal_of(key))
        missing = [key for key in required if key not in node.entries]
        found = None
        try:
            found = section.model_validate(node.plain(), context=self)
        except ValidationError as error:
            for detail in error.errors():
                if detail["type"] == "missing":
                    missing.append(str(detail["loc"][0]))
                else:
                    self._refuse_value(node, detail["loc"], str(detail.get("ctx", {}).get("error", "")))
        for key in missing:
            # A misspelt key is one mistake, not also a missing one.
            if not any(did_you_mean(other, [key]) for other in unknown):
                self._mistakes.append(Mistake(node.line, child_path(node.path, key), "is missing"))
        return None if missing else found

    def named(self, node: Node | None, noun: str) -> dict[str, Node]:
        """The entries of a mapping whose keys the user chooses."""
        if node is None or not self._is_mapping(node):
            return {}
        if not node.entries:
            self.refuse(node, f"must have at least one {noun}")
        for name, entry in node.entries.items():
            if not name.strip() or not name.isprintable() or "://" in name or "${" in name:
                self.refuse(entry, "a name must be plain text, not empty, a URL or a variable")
        return node.entries

    def mapping(self, node: Node | None) -> dict[str, Node]:
        return node.entries if node and self._is_mapping(node) else {}

    def single(self, node: Node | None, parse: Callable[[str], T]) -> T | None:
        """One value whose meaning depends on other keys. None when it is absent or wrong."""
        if node is None:
            return None
        try:
            return parse(substitute(_text(node.plain()), self.environment))
        except SettingsError as error:
            self.refuse(node, str(error))
            return None

    def choice(self, node: Node | None) -> str:
        """The value that says which section its mapping is. A mistake is reported when that is read."""
        with suppress(SettingsError):
            return substitute(_text(node and node.value), self.environment)
        return ""

    def refuse(self, node: Node, cause: str) -> None:
        self._mistakes.append(Mistake(node.line, node.path, cause))

    def place(self, node: Node) -> str:
        return f"{self.file}:{node.line}"

    def raise_mistakes(self) -> None:
        lines = [mistake.describe(self.file) for mistake in sorted(set(self._mistakes))]
        if (hidden := len(lines) - MAX_MISTAKES_SHOWN) > 0:
            lines[MAX_MISTAKES_SHOWN:] = [f"{self.file}: and {hidden} more"]
        if lines:
            raise SettingsError("\n".join(lines))

    def _is_mapping(self, node: Node) -> bool:
        if not isinstance(node.value, dict):
            self.refuse(node, "has no value" if node.value is None else "must be a mapping of keys to values")
        return isinstance(node.value, dict)

    def _refuse_value(self, node: Node, location: tuple[int | str, ...], cause: str) -> None:
        for step in location:
            node = node.items[step] if isinstance(step, int) else node.entries[step]
        # Every single value has its own validator, so a list is all that pydantic itself refuses.
        example = "[/etc/supervisor/conf.d]" if location[-1] == "workers" else "[high, low]"
        self.refuse(node, cause or f"must be a list, such as {example}")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise SettingsError(
            "has no value" if value is None else "must be a single value, not a list or a mapping"
        )
    return value


def value_in_document(parse: Callable[[str, Document], object]) -> PlainValidator:
    """A validator for one value, given as written. `parse` raises SettingsError."""

    def validate(value: object, info: "ValidationInfo[Document]") -> object:
        try:
            return parse(_text(value), info.context)
        except SettingsError as error:
            raise ValueError(str(error)) from None

    return PlainValidator(validate)


def value(parse: Callable[[str], object]) -> PlainValidator:
    """A validator for one value, given with its variables substituted."""
    return value_in_document(lambda text, document: parse(substitute(text, document.environment)))
