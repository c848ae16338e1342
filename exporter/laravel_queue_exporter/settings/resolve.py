"""Decides between the command line, variables, the file and the defaults, in that order."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar, get_args

from laravel_queue_exporter.model.alert_terms import Vocabulary
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import Application, Listen, Origin, Part, Settings
from laravel_queue_exporter.model.text import unseen_text
from laravel_queue_exporter.settings.addresses import parse_listen
from laravel_queue_exporter.settings.flag_application import application_of_flags
from laravel_queue_exporter.settings.flags import Flags, Given
from laravel_queue_exporter.settings.origins import DEFAULT, describe_listen
from laravel_queue_exporter.settings.values import parse_interval, parse_name, parse_path

T = TypeVar("T")

_SOURCE_OPTIONS = ("app", "redis_url", "database_url")
DAEMON_OPTIONS = ("listen", "interval", "state_dir", "web_config")


def resolve(
    given: Mapping[str, Given],
    environment: Mapping[str, str],
    vocabulary: Vocabulary,
    parts: Collection[Part] = get_args(Part),
) -> Settings:
    """Settings from the options that were given, by name. The error lists every mistake, one a line."""
    flags = Flags(given)
    base, origin_in_file = _read_source(flags, environment, vocabulary, parts)

    def in_file(name: str) -> str:
        return origin_in_file.get(name, DEFAULT)

    def choose(name: str, parse: Callable[[str], T], otherwise: T) -> tuple[T, str]:
        value = flags.read(name, parse)
        return (otherwise, in_file(name)) if value is None else (value, flags.origin(name))

    listen, listen_origin = choose("listen", parse_listen, base.listen)
    interval, interval_origin = choose("interval", parse_interval, base.interval)
    state_dir, state_origin = choose("state_dir", parse_path, base.state_dir)
    if "web" in parts:
        base = _with_web_file(base, flags, environment, origin_in_file.get("web"))
    flags.raise_mistakes()
    if "applications" in parts:
        _check_watchable(base.applications)
    if state_dir is None:
        state_dir, state_origin = _default_state_dir(listen, environment)
    origins = (
        Origin("listen", describe_listen(listen), listen_origin),
        Origin("interval", f"{interval:g}s", interval_origin),
        Origin("state_dir", str(state_dir or "none"), state_origin),
        *(
            Origin(f"limits.{name}", str(limit), in_file(f"limits.{name}"))
            for name, limit in asdict(base.limits).items()
        ),
    )
    return replace(
        base, listen=listen, interval=interval, state_dir=state_dir, origins=origins + base.origins
    )


def _with_web_file(
    base: Settings, flags: Flags, environment: Mapping[str, str], web_section: str | None
) -> Settings:
    if (file := flags.read("web_config", parse_name)) is None:
        return base
    from laravel_queue_exporter.settings.file.web_reader import read_web_file

    if web_section:  # Ignoring either one could drop the passwords.
        flags.refuse(f"{flags.origin('web_config')}: cannot be combined with web in {web_section}")
    try:
        web, origins = read_web_file(Path(file), environment)
    except SettingsError as error:
        flags.refuse(str(error))
        return base
    return replace(base, web=web, origins=(*origins, *base.origins))


def _check_watchable(applications: Collection[Application]) -> None:
    connections = [connection for application in applications for connection in application.connections]
    if not any(application.is_watchable for application in applications):
        causes = (
            unseen_text(unread.what, unread.why)
            for application in applications
            for unread in application.unread
        )
        raise SettingsError("\n".join(("no queue can be watched", *causes)))
    for connection in connections:
        if (library := connection.capabilities.library) and find_spec(library) is None:
            raise SettingsError(
                f"the connection {connection.name} needs the {connection.driver} extra; "
                f"in the project's folder run: pip install '.[{connection.driver}]'"
            )


def _read_source(
    flags: Flags, environment: Mapping[str, str], vocabulary: Vocabulary, parts: Collection[Part]
) -> tuple[Settings, Mapping[str, str]]:
    """What to watch, and the place of each top-level setting that a file gave."""
    if not _uses_file(flags.given):
        if not any(name in flags.given for name in _SOURCE_OPTIONS):
            raise SettingsError("nothing to watch: give --app, --redis-url, --database-url or --config")
        application, origins = application_of_flags(flags)
        return Settings(applications=(application,), origins=tuple(origins)), {}

    from laravel_queue_exporter.settings.file.reader import read_config_file

    if file := flags.read("config", parse_name):
        try:
            return read_config_file(Path(file), environment, vocabulary, parts)
        except SettingsError as error:
            flags.refuse(str(error))
    return Settings(applications=()), {}


def _uses_file(given: Mapping[str, Given]) -> bool:
    """A source on the command line replaces one in variables. Any other mix of file and flags is refused."""
    config = given.get("config")
    if config is None:
        return False
    others = {name: option for name, option in given.items() if name not in {"config", *DAEMON_OPTIONS}}
    on_command_line = {name: option for name, option in others.items() if option.on_command_line}
    if not config.on_command_line and any(name in on_command_line for name in _SOURCE_OPTIONS):
        return False
    if conflicts := on_command_line if config.on_command_line else others:
        names = ", ".join(option.origin for option in conflicts.values())
        raise SettingsError(f"{config.origin}: cannot be combined with {names}; put that in the file")
    return True


def _default_state_dir(listen: Listen, environment: Mapping[str, str]) -> tuple[Path | None, str]:
    # systemd joins several StateDirectory= folders with colons.
    if folder := environment.get("STATE_DIRECTORY", "").partition(":")[0]:
        return Path(folder), "STATE_DIRECTORY"
    home = environment.get("HOME") or os.path.expanduser("~")  # noqa: PTH111 - Path.home() can raise
    candidates = (Path(environment.get("XDG_STATE_HOME", "")), Path(home, ".local", "state"))
    root = next((path for path in candidates if path.is_absolute()), None)
    # Port 0 means a different port on each run, so unrelated daemons would share one folder.
    if root is None or listen.port == 0:
        return None, DEFAULT
    return root / "laravel-queue-exporter" / f"{listen.host}-{listen.port}".replace(":", "_"), DEFAULT
