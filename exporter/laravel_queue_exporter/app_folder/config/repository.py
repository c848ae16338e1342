"""Laravel's config repository, read from the config cache or, file by file on demand, from the sources."""

from collections.abc import Callable

from laravel_queue_exporter.app_folder.config.bootstrap import Bootstrap
from laravel_queue_exporter.app_folder.config.defaults import (
    FRAMEWORK,
    MERGED_BY_NAME,
    framework_defaults,
    horizon_defaults,
)
from laravel_queue_exporter.app_folder.config.versions import Packages
from laravel_queue_exporter.app_folder.php import PhpArray, Project, Value, as_text, evaluate_file, lookup
from laravel_queue_exporter.app_folder.php.array_functions import merge
from laravel_queue_exporter.app_folder.php.conversions import to_key
from laravel_queue_exporter.app_folder.php.library import resolved
from laravel_queue_exporter.app_folder.php.project import Function
from laravel_queue_exporter.app_folder.php.values import also_at, array_in
from laravel_queue_exporter.model.app_config import FileProblem
from laravel_queue_exporter.model.facts import Known, Unknown, value_of

# The contents of one config file by its name, or None if there is no such file.
Repository = Callable[[str], Value | None]

CACHE_FILE = "bootstrap/cache/config.php"
_FIRST_TO_MERGE = (11, 0, 0)


def load_array(project: Project, path: str) -> Value | None:
    """What a config file returns, or None if the file is absent."""
    file = project.file(path)
    if not file:
        problem = project.files.problem_with(path)
        return Unknown(f"{problem.place.file} {problem.why}", (problem.place,)) if problem else None
    value = evaluate_file(project, file)
    if isinstance(value, Known) and not array_in(value):
        project.files.report(FileProblem(value.places[0], "does not return an array"))
        return Unknown(f"{file.name} does not return an array", value.places)
    return value


class Sources:
    """The config files, merged with the defaults of the framework and of Horizon."""

    def __init__(self, project: Project, packages: Packages, bootstrap: Bootstrap) -> None:
        self._project = project
        self._packages = packages
        self._bootstrap = bootstrap
        self._loaded: dict[str, Value | None] = {}
        self._loading: list[str] = []

    def __call__(self, name: str) -> Value | None:
        # Laravel loads the files in the order of their names, and one cannot see those after it.
        if self._loading and name >= self._loading[-1]:
            only_default = name in FRAMEWORK and name not in self._loading and not self.has_file(name)
            return self._load(name) if only_default else None
        if name not in self._loaded:
            self._loaded[name] = self._load(name)
        return self._loaded[name]

    def has_file(self, name: str) -> bool:
        path = self._path(name)
        return bool(self._project.file(path) or self._project.files.problem_with(path))

    def _path(self, name: str) -> str:
        folder = self._bootstrap.config_folder
        return f"{folder.value if isinstance(folder, Known) else 'config'}/{name}.php"

    def _load(self, name: str) -> Value | None:
        if isinstance(self._bootstrap.config_folder, Unknown):
            return self._bootstrap.config_folder
        self._loading.append(name)
        try:
            own = None if "/" in name else load_array(self._project, self._path(name))
            base = self._defaults(name, has_file=own is not None)
        finally:
            self._loading.pop()
        if own is None:
            # A package, or a part of the framework that is not described here, may supply it.
            return base or Unknown(f"there is no {self._path(name)}")
        return _merged(base, own, MERGED_BY_NAME.get(name)) if base else own

    def _defaults(self, name: str, *, has_file: bool) -> Value | None:
        if name == "horizon":
            return horizon_defaults(self._project)
        version = value_of(self._packages.versions.laravel)
        # An older release would not start without the file.
        merges = version >= _FIRST_TO_MERGE if version else not has_file
        if name in FRAMEWORK and merges and self._bootstrap.merges_framework:
            return framework_defaults(self._project, name, version)
        return None


def _merged(base: Value, own: Value, by_name: str | None) -> Value:
    if isinstance(own, Unknown):
        return own
    merged = merge(base, own, renumber=False)
    under, over = (lookup(side, by_name or "") for side in (base, own))
    if by_name and under and over and array_in(over):
        named = Known(merge(under, over, renumber=False), over.places)
        merged = merged.with_entries({**merged.entries, by_name: named})
    return Known(merged, own.places)


def cached_repository(cache: Value, sources: Repository) -> Repository:
    """The cached values. A value that matches the sources gets their places, where it can be changed."""
    loaded: dict[str, Value | None] = {}

    def section(name: str) -> Value | None:
        if name not in loaded:
            cached = lookup(cache, name)
            loaded[name] = cached and _placed_in_sources(cached, sources(name))
        return loaded[name]

    return section


def _placed_in_sources(cached: Value, source: Value | None) -> Value:
    if isinstance(cached, Unknown) or not isinstance(source, Known):
        return cached
    mine, theirs = cached.value, source.value
    if isinstance(mine, PhpArray) and isinstance(theirs, PhpArray):
        entries = {key: _placed_in_sources(entry, theirs.get(key)) for key, entry in mine.entries.items()}
        return also_at(Known(mine.with_entries(entries), source.places), cached.places)
    return also_at(source, cached.places) if type(mine) is type(theirs) and mine == theirs else cached


def config_functions(repository: Repository) -> dict[str, Function]:
    def config(arguments: list[Value]) -> Value:
        key = as_text(arguments[0]) if arguments else Unknown("the config repository is used as an object")
        if isinstance(key, Unknown):
            return key
        name, *path = key.value.split(".")
        section = repository(name)
        found = section and lookup(section, *map(to_key, path))
        return found or (resolved(arguments[1]) if len(arguments) > 1 else Known(None))

    getters = ("get", "integer", "string", "boolean", "float", "array")
    return {"config": config, **{f"config::{getter}": config for getter in getters}}
