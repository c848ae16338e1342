"""Options with `LQE_` variables. The shared options are taken as text, and parsed in `settings`."""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

if TYPE_CHECKING:
    from laravel_queue_exporter.model.settings import Part, Settings
    from laravel_queue_exporter.settings.flags import Given

Command = TypeVar("Command", bound=Callable[..., Any])

# Each option's name, its placeholder and its help.
_SOURCE = {
    "config": ("FILE", "YAML file that lists the applications. Replaces the other source options."),
    "app": ("DIR", "A Laravel app's folder, to read the settings from. The options below override them."),
    "env_file": ("FILE", "With --app: read this file instead of the app's .env."),
    "workers": ("PATH", "With --app: a file or folder that defines the running workers. Repeatable."),
    "redis_url": (
        "URL",
        "Redis that holds the queues: redis://, rediss://, unix://, redis+sentinel:// or redis+cluster://.",
    ),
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
    "web_config": ("FILE", "YAML file with TLS and authentication settings for the HTTP server."),
}
_CLIENT = {
    "url": ("DAEMON", "Read from the running daemon at this URL. The URL may include user:password@."),
    "bearer_token": ("TOKEN", "With --url: the daemon's token."),
    "ca_file": ("FILE", "With --url: the CA certificates to trust instead of the system's."),
    "cert_file": ("FILE", "With --url: a client certificate."),
    "key_file": ("FILE", "With --url: the client certificate's key."),
}
# Each of these options also has a variable that ends in _FILE.
_SECRET = ("redis_url", "database_url", "url", "bearer_token")
_DEFAULTS = {"listen": "127.0.0.1:19727", "interval": "5"}


def option(flag: str, *name: str, **settings: Any) -> Callable[[Command], Command]:  # noqa: ANN401 - click's own
    """A click option whose variable is named after its flag, unless `envvar` is given."""
    settings.setdefault("envvar", _variable(flag.removeprefix("--").replace("-", "_")))
    return click.option(flag, *name, show_envvar=True, **settings)


def format_option(command: Command) -> Command:
    """Add --format, as `form`."""
    return option("--format", "form", type=click.Choice(["text", "json"]), default="text")(command)


def source_options(command: Command) -> Command:
    """Add the options that say what to watch."""
    return _add(command, *_SOURCE)


def listen_option(command: Command) -> Command:
    """Add --listen."""
    return _add(command, "listen")


def daemon_options(command: Command) -> Command:
    """Add --listen, --interval, --state-dir and --web-config."""
    return _add(command, *_DAEMON)


def client_options(command: Command) -> Command:
    """Add the options that say how to reach a daemon."""
    return _add(command, *_CLIENT)


def origin_of(context: click.Context, name: str) -> str:
    """The flag or the variable that gave an option."""
    typed = context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    return _flag(name) if typed else _variable(name)


def client_given(context: click.Context) -> dict[str, "Given"]:
    return _given(context, _CLIENT)


def source_given(context: click.Context) -> bool:
    """Whether a source option is on the command line."""
    return any(context.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in _SOURCE)


def settings_of(context: click.Context, file: str | None = None, *, receivers: bool = True) -> "Settings":
    """Resolve a command's options. `file` is a config file given as an argument."""
    from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
    from laravel_queue_exporter.settings.flags import Given
    from laravel_queue_exporter.settings.resolve import resolve

    given = _given(context, _SOURCE | _DAEMON)
    # click skips empty variables, but this one means no prefix, as Laravel's empty REDIS_PREFIX does.
    if os.environ.get(_variable("redis_prefix")) == "":
        given.setdefault("redis_prefix", Given("", _variable("redis_prefix")))
    if file is not None:
        given["config"] = Given(file, "FILE")
    parts: list[Part] = ["applications", "receivers"] if receivers else ["applications"]
    if "web_config" in context.params:
        parts.append("web")
    return resolve(given, os.environ, VOCABULARY, parts)


def alert_settings_of(file: str, *, receivers: bool = True) -> "Settings":
    """Reads a config file without its applications.

    The file may have none, and their variables do not have to be set.
    """
    from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
    from laravel_queue_exporter.settings.flags import Given
    from laravel_queue_exporter.settings.resolve import resolve

    parts: tuple[Part, ...] = ("receivers",) if receivers else ()
    return resolve({"config": Given(file, "--config")}, os.environ, VOCABULARY, parts)


def _given(context: click.Context, names: Iterable[str]) -> dict[str, "Given"]:
    from laravel_queue_exporter.model.errors import SettingsError
    from laravel_queue_exporter.settings.flags import Given

    given = {}
    for name in names:
        source, variable = context.get_parameter_source(name), _variable(name)
        path = os.environ.get(f"{variable}_FILE") if name in _SECRET else None
        if path and source is ParameterSource.ENVIRONMENT:
            raise SettingsError(f"{variable} and {variable}_FILE are both set; unset one")
        if source in {ParameterSource.COMMANDLINE, ParameterSource.ENVIRONMENT}:
            text = "\n".join(context.params[name]) if name == "workers" else str(context.params[name])
            given[name] = Given(text, origin_of(context, name))
        elif path:
            given[name] = Given(path, f"{variable}_FILE", in_file=True)
    return given


def _add(command: Command, *names: str) -> Command:
    for name in reversed(names):
        metavar, text = (_SOURCE | _DAEMON | _CLIENT)[name]
        command = option(
            _flag(name),
            metavar=metavar,
            # In LQE_WORKERS, paths are separated by colons.
            type=click.Path(readable=False) if name == "workers" else str,
            multiple=name == "workers",
            help=f"{text} {_variable(name)}_FILE names a file that holds it." if name in _SECRET else text,
            default=_DEFAULTS.get(name),
            show_default=name in _DEFAULTS,
        )(command)
    return command


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _variable(name: str) -> str:
    return "LQE_" + name.upper()
