"""An app's PHP as a whole: its files, parsed once, and its classes, found as Composer finds them."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from tree_sitter import Node

from laravel_queue_exporter.app_folder.files import NEVER_ENTERED, AppFiles
from laravel_queue_exporter.app_folder.php.source import MAX_PARSE_SECONDS, PhpClass, PhpFile, parses_in_time
from laravel_queue_exporter.app_folder.php.values import Value
from laravel_queue_exporter.model.app_config import FileProblem
from laravel_queue_exporter.model.facts import Place
from laravel_queue_exporter.model.quantities import duration

Function = Callable[[list[Value]], Value]

_MAX_LINEAGE = 100


def read_json(files: AppFiles, name: str) -> Mapping[str, object]:
    """Reads a JSON object. It is empty if the file is absent or invalid."""
    content = files.read_text(name)
    try:
        return json_object(json.loads(content)) if content is not None else {}
    except (ValueError, RecursionError) as error:
        files.report(FileProblem(files.place(name, getattr(error, "lineno", 1)), "is not valid JSON"))
        return {}


def json_object(value: object) -> Mapping[str, object]:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


class Project:
    """The PHP of one app. One thread uses it at a time."""

    def __init__(self, files: AppFiles) -> None:
        self.files = files
        # The functions that depend on the app, such as env() and config(), by name in lower case.
        self.functions: dict[str, Function] = {}
        # The nesting depth is counted here, because config() starts one evaluation inside another.
        self.depth = 0
        self._parsed: dict[str, PhpFile | None] = {}
        self._classes: dict[str, PhpClass] = {}
        self._autoloaded: dict[str, PhpClass | None] = {}

    def add_functions(self, functions: Mapping[str, Function]) -> None:
        self.functions |= functions

    def enter_node(self) -> None:
        self.depth += 1

    def leave_node(self) -> None:
        self.depth -= 1

    @cached_property
    def composer(self) -> Mapping[str, object]:
        return read_json(self.files, "composer.json")

    def file(self, path: Path | str, source: bytes | None = None) -> PhpFile | None:
        """None if it is absent, unreadable or does not parse; the last two are in `files.problems`.

        Pass `source` if it has been read already.
        """
        name = self.files.name(path)
        if name not in self._parsed:
            source = self.files.read(path) if source is None else source
            file = None if source is None else self._parse(name, source)
            for declared in file.classes if file else ():
                self._classes.setdefault(declared.name.lower(), declared)
            self._parsed[name] = file
        return self._parsed[name]

    def _parse(self, name: str, source: bytes) -> PhpFile | None:
        if not parses_in_time(source):
            why = f"takes more than the limit of {duration(MAX_PARSE_SECONDS)} to parse as PHP"
            self.files.report(FileProblem(Place(name, 1), why))
            return None
        file = PhpFile(name, source)
        if file.syntax_error:
            self.files.report(
                FileProblem(file.syntax_error, "has a PHP syntax error", rejected_by_laravel=True)
            )
            return None
        if file.has_misplaced_text:
            why = "has a byte-order mark or a blank before <?php, which PHP refuses in this file"
            self.files.report(FileProblem(Place(name, 1), why, rejected_by_laravel=True))
        return file

    def own_file(self, path: str) -> PhpFile | None:
        """Like `file`, for a path that the app's code names. It must be in the app, and not in a package."""
        name = Path(self.files.name(path))
        if name.is_absolute() or name.suffix != ".php" or not NEVER_ENTERED.isdisjoint(name.parts):
            return None
        return self.file(name)

    def find_class(self, name: str) -> PhpClass | None:
        """Finds a class through the PSR-4 map, or else among the files parsed so far."""
        if name not in self._autoloaded:
            self._autoloaded[name] = self._autoload(name)
        return self._autoloaded[name] or self._classes.get(name.lower())

    def autoloads(self, php_class: PhpClass) -> bool:
        """Whether the PSR-4 map leads to its file, and the file declares no other class."""
        return len(php_class.file.classes) == 1 and self._autoload(php_class.name) == php_class

    def release(self, php_class: PhpClass) -> None:
        """Frees the file of a class that autoloads. It is parsed again if it is needed."""
        self._parsed.pop(php_class.file.name, None)
        self._autoloaded.pop(php_class.name, None)
        self._classes.pop(php_class.name.lower(), None)

    def _autoload(self, name: str) -> PhpClass | None:
        for prefix, folder in self._psr4:
            if name.startswith(prefix):
                relative = name.removeprefix(prefix).replace("\\", "/")
                file = self.own_file(f"{folder or '.'}/{relative}.php")
                if found := next((one for one in (file.classes if file else ()) if one.name == name), None):
                    return found
        return None

    def lineage(self, start: PhpClass) -> Iterator[PhpClass]:
        """The class, then its traits, parents and interfaces in PHP's order, as far as the app has them."""
        seen: set[str] = set()
        pending = [start]
        while pending and len(seen) < _MAX_LINEAGE:
            current = pending.pop()
            if current.name not in seen:
                seen.add(current.name)
                yield current
                names = (*current.traits, *current.parents, *current.interfaces)
                pending.extend(filter(None, map(self.find_class, reversed(names))))

    def find_function(self, name: str) -> tuple[PhpFile, Node] | None:
        """Finds a function in the files that Composer always loads."""
        for path in _strings(json_object(self.composer.get("autoload")).get("files")):
            file = self.own_file(path)
            if file and name.lower() in file.functions:
                return file, file.functions[name.lower()]
        return None

    @cached_property
    def _psr4(self) -> list[tuple[str, str]]:
        mapped = json_object(json_object(self.composer.get("autoload")).get("psr-4")) or {"App\\": "app"}
        pairs = [(prefix, folder) for prefix, folders in mapped.items() for folder in _strings(folders)]
        return sorted(pairs, key=lambda pair: -len(pair[0]))
