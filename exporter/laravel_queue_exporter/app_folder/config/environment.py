"""An app's environment variables, and the PHP functions that read them and the app's paths."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from laravel_queue_exporter.app_folder.env_file import parse_env
from laravel_queue_exporter.app_folder.files import AppFiles
from laravel_queue_exporter.app_folder.php import FromEnv, Value, as_text
from laravel_queue_exporter.app_folder.php.library import resolved
from laravel_queue_exporter.app_folder.php.project import Function
from laravel_queue_exporter.app_folder.php.values import Scalar, array_in, places_of
from laravel_queue_exporter.model.app_config import FileProblem
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.facts import Fact, Known, Unknown

_WORDS: dict[str, Scalar] = {"true": True, "false": False, "empty": "", "null": None}
_WORDS |= {f"({word})": meaning for word, meaning in _WORDS.items()}
_FOLDERS = {
    "base_path": "",
    "app_path": "app",
    "database_path": "database",
    "public_path": "public",
    "resource_path": "resources",
    "storage_path": "storage",
}


class Environment:
    """An app's variables. They never include the monitor's own environment."""

    def __init__(
        self, variables: Mapping[str, Fact[str]], file: str | None = None, unreadable: Unknown | None = None
    ) -> None:
        self.file = file
        self._variables = variables
        self._unreadable = unreadable
        self._put: dict[str, Fact[str]] = {}

    @property
    def functions(self) -> dict[str, Function]:
        return {
            "env": self._env,
            "env::get": self._env,
            "getenv": partial(self._raw, unset=Known(value=False)),
            "$_env": partial(self._raw, unset=Known(None)),
            "putenv": self._putenv,
        }

    def _find(self, arguments: list[Value]) -> tuple[str, Fact[str] | None]:
        name = as_text(arguments[0]) if arguments else Unknown("no variable is named")
        if isinstance(name, Unknown):
            return "", name
        return name.value, self._variables.get(name.value) or self._unreadable or self._put.get(name.value)

    def _env(self, arguments: list[Value]) -> Value:
        name, found = self._find(arguments)
        if isinstance(found, Unknown):
            return found
        if found:
            quoted = re.fullmatch(r"(['\"])(.*)\1", found.value)
            value = _WORDS.get(found.value.lower(), quoted[2] if quoted else found.value)
            return FromEnv(value, found.places, name, is_set=True)
        default = resolved(arguments[1]) if len(arguments) > 1 else Known(None)
        if isinstance(default, Unknown) or (isinstance(default, FromEnv) and default.is_set):
            return default
        return FromEnv(default.value, default.places, name)

    def _raw(self, arguments: list[Value], unset: Known[Scalar]) -> Value:
        name, found = self._find(arguments)
        found = self._put.get(name, found)
        if isinstance(found, Unknown):
            return found
        return FromEnv((found or unset).value, places_of(found), name, is_set=found is not None)

    def _putenv(self, arguments: list[Value]) -> Value:
        setting = as_text(arguments[0])
        if unsure := array_in(arguments[0]):
            self._put.update({str(name): as_text(cause) for name, cause in unsure.entries.items()})
        elif isinstance(setting, Unknown):
            self._unreadable = Unknown("putenv() may set any variable", setting.places)
        else:
            name, _, value = setting.value.partition("=")
            self._put[name] = Known(value, setting.places)
        return Known(value=True)


def read_environment(files: AppFiles, env_file: Path | None, *, old_phpdotenv: bool) -> Environment:
    """Reads `env_file`, which must exist, or else the app's .env if it has one."""
    path = env_file.absolute() if env_file else files.folder / ".env"
    name = files.name(path.parent.resolve() / path.name)
    content = files.read_text(name)
    if content and "\0" in content:
        files.report(FileProblem(files.place(name), "is not UTF-8 text", rejected_by_laravel=True))
    problem = files.problem_with(name)
    if env_file and content is None:
        raise SettingsError(f"{env_file} {problem.why if problem else 'does not exist'}")
    if problem:
        return Environment({}, name, Unknown(f"{name} {problem.why}", (problem.place,)))
    if content is None:
        return Environment({})
    parsed = parse_env(content, name, before_5_5=old_phpdotenv)
    for problem in parsed.problems:
        files.report(problem)
    return Environment(parsed.variables, name)


def path_functions(folder: Path, config_folder: str) -> dict[str, Function]:
    folders = {**_FOLDERS, "config_path": config_folder}
    return {name: partial(_path_under, folder / below) for name, below in folders.items()}


def _path_under(folder: Path, arguments: list[Value]) -> Value:
    rest = as_text(arguments[0]) if arguments else Known("")
    if isinstance(rest, Unknown):
        return rest
    return Known(f"{folder}/{rest.value.lstrip('/')}" if rest.value else str(folder), rest.places)
