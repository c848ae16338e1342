"""Reads typed values from a YAML file, and collects every mistake with its line."""

from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from laravel_queue_exporter.app_folder import yaml_tree
from laravel_queue_exporter.app_folder.yaml_tree import Mistake, YamlError, YamlRules, child_path, parse_yaml
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.facts import Place
from laravel_queue_exporter.settings.drafts.setting import Setting
from laravel_queue_exporter.settings.file.variables import substitute, substitute_in_url
from laravel_queue_exporter.settings.values import did_you_mean, parse_path

MAX_BYTES = 256 * 1024
MAX_MISTAKES_SHOWN = 50
_RULES = YamlRules(max_depth=20, max_values=50_000, max_characters=4 * MAX_BYTES, strict=True)

T = TypeVar("T")
Node = yaml_tree.Node["Document"]
# Turns text into a value, or raises SettingsError with the cause.
Parser = Callable[[str], T]
# Says why an unknown key is refused, or gives None for the usual message.
KeyHint = Callable[[str], str | None]


class Document:
    """A parsed file, and the mistakes found in it so far. With no `environment`, `${NAME}` is plain text."""

    def __init__(self, file: Path, environment: Mapping[str, str] | None) -> None:
        self.folder = file.absolute().parent
        self._file = file
        self._environment = environment
        self._sections: list[Section] = []
        try:
            roots, self._mistakes = parse_yaml(_read(file), self, _RULES)
        except YamlError as error:
            raise SettingsError(self._describe(error.mistake)) from None
        if not roots:
            raise SettingsError(f"{file}: is empty")
        self.root: Node = roots[0]

    @property
    def mistake_count(self) -> int:
        return len(self._mistakes)

    def place(self, line: int) -> Place:
        return Place(str(self._file), line)

    def section(self, node: Node | None, hint: KeyHint | None = None) -> "Section":
        """The section is empty if the node is absent or is not a mapping."""
        section = Section(self, node if node and self._check_mapping(node) else None, hint)
        self._sections.append(section)
        return section

    def sections(self, node: Node | None, hint: KeyHint | None = None) -> list["Section"]:
        """The entries of a list. A list with no value is one whose last entry was commented out."""
        if node and node.value is not None and not isinstance(node.value, list):
            self.refuse(node, "must be a list, with a dash before each entry")
        return [self.section(item, hint) for item in node.items] if node else []

    def mapping(self, node: Node | None) -> dict[str, Node]:
        return node.entries if node and self._check_mapping(node) else {}

    def named(self, node: Node | None, noun: str) -> dict[str, Node]:
        """The entries of a mapping whose keys are names that the user chooses."""
        if node and node.value == {}:
            self.refuse(node, f"must have at least one {noun}")
        entries = self.mapping(node)
        for name, entry in entries.items():
            if not name.strip() or not name.isprintable() or "://" in name or "${" in name:
                self.refuse(entry, "a name must be plain text, not empty, a URL or a variable")
        return entries

    def value(self, node: Node | None, parse: Parser[T], *, is_url: bool = False) -> T | None:
        """None if it is absent or wrong. With `is_url`, variables are percent-encoded as needed."""
        if node is None:
            return None
        try:
            return parse(self._text(node, is_url=is_url))
        except SettingsError as error:
            self.refuse(node, str(error))
            return None

    def parse_path(self, text: str) -> Path:
        """A relative path starts at the folder of the file."""
        return parse_path(text, self.folder)

    def refuse(self, node: Node, cause: str) -> None:
        self._mistakes.append(Mistake(node.line, node.path, cause))

    def raise_mistakes(self) -> None:
        """Call this last: a key counts as unknown if nothing has read it."""
        wrong_keys = (mistake for section in self._sections for mistake in section.wrong_keys())
        lines = [self._describe(mistake) for mistake in sorted({*self._mistakes, *wrong_keys})]
        if (hidden := len(lines) - MAX_MISTAKES_SHOWN) > 0:
            lines[MAX_MISTAKES_SHOWN:] = [f"{self._file}: and {hidden} more"]
        if lines:
            raise SettingsError("\n".join(lines))

    def _text(self, node: Node, *, is_url: bool) -> str:
        if node.value is None:
            raise SettingsError("has no value")
        if not isinstance(node.value, str):
            raise SettingsError("must be a single value, not a list or a mapping")
        if self._environment is None:
            return node.value
        return (substitute_in_url if is_url else substitute)(node.value, self._environment)

    def _check_mapping(self, node: Node) -> bool:
        if not isinstance(node.value, dict):
            self.refuse(node, "has no value" if node.value is None else "must be a mapping of keys to values")
        return isinstance(node.value, dict)

    def _describe(self, mistake: Mistake) -> str:
        where = self.place(mistake.line) if mistake.line else self._file
        return ": ".join(filter(None, (str(where), mistake.path, mistake.cause)))


class Section:
    """A mapping with fixed keys. Reading a key declares it, so each key is written in one place.

    Read every key before returning, even after a mistake, or the rest are reported as unknown.
    A wrong value is reported and read as absent, so that one mistake never hides another.
    """

    def __init__(self, document: Document, node: Node | None = None, hint: KeyHint | None = None) -> None:
        self.document = document
        self.node = node
        self.known_keys: list[str] = []
        self._entries = node.entries if node else {}
        self._hint = hint
        self._missing: list[str] = []
        self._has_wrong_value = False

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    @property
    def is_valid(self) -> bool:
        """Whether the section exists, and nothing read so far was wrong or missing."""
        return self.node is not None and not self._missing and not self._has_wrong_value

    def child(self, key: str) -> Node | None:
        """The node of a key, for a value that the caller reads itself."""
        self.allow([key])
        return self._entries.get(key)

    def read(self, key: str, parse: Parser[T], *, is_url: bool = False) -> T | None:
        return self._value(self.child(key), parse, is_url=is_url)

    def read_or(self, key: str, parse: Parser[T], default: T) -> T:
        value = self.read(key, parse)
        return default if value is None else value

    def read_list(
        self, key: str, parse: Parser[T], *, is_url: bool = False, example: str = "[high, low]"
    ) -> tuple[T, ...] | None:
        if (node := self.child(key)) is None:
            return None
        if not isinstance(node.value, list):
            self.document.refuse(node, f"must be a list, such as {example}")
            self._has_wrong_value = True
            return None
        values = (self._value(item, parse, is_url=is_url) for item in node.items)
        return tuple(value for value in values if value is not None)

    def setting(self, key: str, parse: Parser[T], *, is_url: bool = False) -> Setting[T] | None:
        """Like `read`, with the place of the key as the value's origin."""
        return self.with_origin(key, self.read(key, parse, is_url=is_url))

    def with_origin(self, key: str, value: T | None) -> Setting[T] | None:
        return None if value is None else Setting(value, self.origin(key))

    def origin(self, key: str) -> str:
        return str(self._entries[key].place)

    def require(self, *keys: str) -> None:
        self._missing += (key for key in keys if key not in self._entries)

    def allow(self, keys: Collection[str]) -> None:
        """Accepts these keys without reading them."""
        self.known_keys += [key for key in keys if key not in self.known_keys]

    def refuse(self, cause: str) -> None:
        if self.node:
            self.document.refuse(self.node, cause)

    def refuse_key(self, key: str, cause: str) -> None:
        """Does nothing if the key is absent."""
        if node := self._entries.get(key):
            self.document.refuse(node, cause)

    def refuse_empty(self, key: str, cause: str = "must not be empty") -> None:
        """Refuses a list that has no items."""
        if key in self._entries and self._entries[key].value == []:
            self.refuse_key(key, cause)

    def wrong_keys(self) -> Iterator[Mistake]:
        """The unknown keys and the missing ones."""
        if self.node is None:
            return
        unknown = {key: node for key, node in self._entries.items() if key not in self.known_keys}
        for key, node in unknown.items():
            advice = did_you_mean(key, self.known_keys) or f"; the keys here are {', '.join(self.known_keys)}"
            yield Mistake(node.line, node.path, (self._hint and self._hint(key)) or f"unknown key{advice}")
        for key in self._missing:
            # A misspelled key is one mistake, not also a missing key.
            if not any(did_you_mean(other, [key]) for other in unknown):
                yield Mistake(self.node.line, child_path(self.node.path, key), "is missing")

    def _value(self, node: Node | None, parse: Parser[T], *, is_url: bool) -> T | None:
        value = self.document.value(node, parse, is_url=is_url)
        self._has_wrong_value |= node is not None and value is None
        return value


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"{file}: cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise SettingsError(f"{file}: is larger than {MAX_BYTES // 1024} KiB")
    return content
