"""The options that commands share. They are taken as text here, and read in `settings`."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

if TYPE_CHECKING:
    from laravel_queue_exporter.model.settings import Part, Settings

Command = TypeVar("Command", bound=Callable[..., Any])

# Each option's name, its placeholder and its help.
_SOURCE = {
    "config": ("FILE", "YAML file of applications, in place of the other source options."),
    "app": ("DIR", "A Laravel app's folder, to read the settings from. The options below override them."),
    "env_file": ("FILE", "With --app: read this in place of the app's .env."),
    "workers": ("PATH", "With --app: a file or folder that defines the live workers. Repeatable."),
    "redis_url": ("URL", "Redis that holds the queues: redis://, rediss:// or unix://."),
    "redis_prefix": ("PREFIX", "Laravel's Redis key prefix; '' for none. Discovered if not given."),
    "database_url": (
        "URL",
        "Database with jobs, failed_jobs or job_batches: mysql://, mariadb://, pgsql:// or sqlite:///.",
    ),
    "retry_after": ("SECONDS", "The connection's retry_after in config/queue.php."),
    "worker_timeout": ("SECONDS", "The workers' --timeout; 0 for none."),
    "worker_tries": ("COUNT", "The workers' --tries; 0 for no limit."),
    "name": ("APP", "The application label. Default: APP_NAME, else from the prefix or the database."),
}
_DAEMON = {
    "listen": ("HOST:PORT", "Where to serve HTTP."),
    "interval": ("SECONDS", "Time between polls, from 0.5 to 60."),
    "state_dir": ("DIR", "Where state is kept. Default: $STATE_DIRECTORY, else under ~/.local/state."),
}
_DEFAULTS = {"listen": "127.0.0.1:19727", "interval": "5"}


def source_options(command: Command) -> Command:
    """Add the options that say what to watch."""
    return _add(command, *_SOURCE)


def listen_option(command: Command) -> Command:
    """Add --listen."""
    return _add(command, "listen")


def daemon_options(command: Command) -> Command:
    """Add --listen, --interval and --state-dir."""
    return _add(command, *_DAEMON)


def source_given(context: click.Context) -> bool:
    """Whether a source option is on the command line."""
    return any(context.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in _SOURCE)


def settings_of(context: click.Context, file: str | None = None, *, receivers: bool = True) -> "Settings":
    """Resolve a command's options. `file` is a config file given as an argument."""
    from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
    from laravel_queue_exporter.settings.flags import Given
    from laravel_queue_exporter.settings.resolve import resolve

    given = {}
    for name in _SOURCE | _DAEMON:
        source = context.get_parameter_source(name)
        if source in {ParameterSource.COMMANDLINE, ParameterSource.ENVIRONMENT}:
            text = "\n".join(context.params[name]) if name == "workers" else str(context.params[name])
            given[name] = Given(
                text, _flag(name) if source is ParameterSource.COMMANDLINE else _variable(name)
            )
    # click skips empty variables, but this one means no prefix, as Laravel's empty REDIS_PREFIX does.
    if os.environ.get(_variable("redis_prefix")) == "":
        given.setdefault("redis_prefix", Given("", _variable("redis_prefix")))
    if file is not None:
        given["config"] = Given(file, "FILE")
    parts: tuple[Part, ...] = ("applications", "receivers") if receivers else ("applications",)
    return resolve(given, os.environ, VOCABULARY, parts)


def alert_settings_of(file: str, *, receivers: bool = True) -> "Settings":
    """A config file, less its applications: it may have none, and their variables need not be set."""
    from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
    from laravel_queue_exporter.settings.flags import Given
    from laravel_queue_exporter.settings.resolve import resolve

    parts: tuple[Part, ...] = ("receivers",) if receivers else ()
    return resolve({"config": Given(file, "--config")}, os.environ, VOCABULARY, parts)


def _add(command: Command, *names: str) -> Command:
    for name in reversed(names):
        metavar, text = (_SOURCE | _DAEMON)[name]
        command = click.option(
            _flag(name),
            metavar=metavar,
            # In its variable, paths are separated by colons.
            type=click.Path(readable=False) if name == "workers" else str,
            multiple=name == "workers",
            help=text,
            envvar=_variable(name),
            show_envvar=True,
            default=_DEFAULTS.get(name),
            show_default=name in _DEFAULTS,
        )(command)
    return command


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _variable(name: str) -> str:
    return "LQE_" + name.upper()
