"""Flags and variables, through a real click command."""

import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from laravel_queue_exporter.cli.check_config import check_config
from laravel_queue_exporter.cli.options import daemon_options, settings_of, source_given, source_options
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import Listen, Origin, Timers

REDIS = ("--redis-url", "redis://:secret@cache")
DATABASE = ("--database-url", "mysql://monitor:secret@db/orders")
FILE = """\
listen: 127.0.0.1:1
interval: 1
state_dir: /file
applications:
  filed:
    connections:
      main: {driver: redis, url: "redis://:secret@cache"}
"""


@click.command()
@source_options
@daemon_options
def command(**_):
    """Takes every shared option."""


@pytest.fixture
def settings(monkeypatch):
    Path("q.yaml").write_text(FILE)

    def resolve(*arguments, **environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        return settings_of(command.make_context("test", list(arguments)))

    return resolve


def test_flags_describe_one_application(settings):
    resolved = settings(
        *REDIS, *DATABASE, "--retry-after", "5m", "--worker-timeout", "0", LQE_WORKER_TRIES="3"
    )
    (application,) = resolved.applications
    assert [(each.name, each.optional) for each in application.connections] == [
        ("redis", False),
        ("database", True),
    ]
    assert {each.timers for each in application.connections} == {
        Timers(retry_after=300, worker_timeout=0, worker_tries=3)
    }
    assert (application.failed_jobs.table, application.failed_jobs.optional) == ("failed_jobs", True)
    assert Origin("orders.redis.worker_tries", "3", "LQE_WORKER_TRIES") in resolved.origins
    assert Origin("orders.redis.url", "redis://:***@cache:6379/0", "--redis-url") in resolved.origins
    assert "secret" not in repr(resolved)


@pytest.mark.parametrize(
    ("arguments", "name", "named"),
    [
        ((*REDIS, "--redis-prefix", "shop_database_", "--name", "store"), "store", True),
        ((*REDIS, *DATABASE, "--redis-prefix", "shop_database_"), "shop", True),
        ((*REDIS, *DATABASE), "orders", False),
        (("--database-url", "sqlite:///data/blog.sqlite"), "blog", False),
        (REDIS, "unnamed", False),
    ],
)
def test_the_name_of_the_application(settings, arguments, name, named):
    (application,) = settings(*arguments).applications
    assert (application.name, application.named) == (name, named)


@pytest.mark.parametrize(
    ("arguments", "environment", "prefix"),
    [
        ((), {}, None),
        (("--redis-prefix", ""), {"LQE_REDIS_PREFIX": "a"}, ""),
        ((), {"LQE_REDIS_PREFIX": ""}, ""),
        (("--redis-prefix", "a"), {"LQE_REDIS_PREFIX": ""}, "a"),
    ],
)
def test_an_empty_prefix_means_none(settings, arguments, environment, prefix):
    assert settings(*REDIS, *arguments, **environment).applications[0].connections[0].prefix == prefix


def test_a_flag_beats_a_variable_which_beats_the_file(settings):
    resolved = settings("--config", "q.yaml", "--listen", "127.0.0.1:3", LQE_LISTEN=":2", LQE_INTERVAL="2")
    assert (resolved.listen, resolved.interval, resolved.state_dir) == (Listen(port=3), 2, Path("/file"))
    assert [each.origin for each in resolved.origins[:4]] == [
        "--listen",
        "LQE_INTERVAL",
        "q.yaml:3",
        "default",
    ]


def test_the_defaults_in_help_are_the_real_ones(settings):
    shown = {option.name: option.default for option in command.params}
    explicit, implicit = (
        settings(*REDIS, "--listen", shown["listen"], "--interval", shown["interval"]),
        settings(*REDIS),
    )
    assert (explicit.listen, explicit.interval) == (implicit.listen, implicit.interval)


def test_a_file_on_the_command_line_replaces_source_variables(settings):
    assert settings("--config", "q.yaml", LQE_REDIS_URL="redis://other").applications[0].name == "filed"


def test_a_url_on_the_command_line_replaces_a_file_in_a_variable(settings):
    assert settings(*DATABASE, LQE_CONFIG="q.yaml").applications[0].name == "orders"


@pytest.mark.parametrize(
    ("environment", "folder"),
    [
        ({}, Path("/home/ops/.local/state/laravel-queue-exporter/127.0.0.1-19727")),
        ({"XDG_STATE_HOME": "/x", "LQE_LISTEN": "[::1]:80"}, Path("/x/laravel-queue-exporter/__1-80")),
        ({"STATE_DIRECTORY": "/a:/b", "XDG_STATE_HOME": "/x"}, Path("/a")),
        ({"STATE_DIRECTORY": "/a", "LQE_STATE_DIR": "/mine"}, Path("/mine")),
        ({"LQE_LISTEN": "127.0.0.1:0"}, None),
    ],
)
def test_the_state_folder(settings, environment, folder):
    assert settings(*REDIS, **environment).state_dir == folder


@pytest.mark.parametrize(
    ("arguments", "environment", "expected"),
    [
        ((), {}, "nothing to watch: give --app, --redis-url, --database-url or --config"),
        (
            ("--config", "q.yaml", *REDIS, "--name", "a"),
            {},
            "--config: cannot be combined with --redis-url, --name; put that in the file",
        ),
        (
            (),
            {"LQE_CONFIG": "q.yaml", "LQE_RETRY_AFTER": "90"},
            "LQE_CONFIG: cannot be combined with LQE_RETRY_AFTER; put that in the file",
        ),
        (("--config", "none.yaml"), {}, "none.yaml: cannot be read: No such file or directory"),
        (("--config", "redis://:secret@cache"), {}, "--config: must not be a URL"),
        ((*DATABASE, "--redis-prefix", "a"), {}, "--redis-prefix: needs --redis-url"),
        ((*REDIS, "--name", ""), {}, "--name: must not be empty"),
        (
            ("--interval", "0"),
            {"LQE_REDIS_URL": "redis://:secret@"},
            "LQE_REDIS_URL: has no host\n--interval: must be between 0.5s and 60s",
        ),
    ],
)
def test_mistake(settings, arguments, environment, expected):
    with pytest.raises(SettingsError) as error:
        settings(*arguments, **environment)
    assert str(error.value) == expected


def test_only_the_command_line_counts_as_a_given_source(monkeypatch):
    monkeypatch.setenv("LQE_REDIS_URL", "redis://cache")
    assert not source_given(command.make_context("test", ["--interval", "1"]))
    assert source_given(command.make_context("test", ["--retry-after", "1"]))


def test_help_names_every_variable():
    text = CliRunner().invoke(command, ["--help"]).output
    assert [option.name for option in command.params if f"LQE_{option.name.upper()}" not in text] == []


def test_check_config_shows_each_setting_and_opens_no_socket(monkeypatch):
    monkeypatch.delattr("socket.socket")
    Path("q.yaml").write_text(FILE)
    result = CliRunner().invoke(check_config, ["q.yaml", "--interval", "0.5"], catch_exceptions=False)
    assert result.output.splitlines() == [
        "SETTING                    FROM        VALUE",
        "listen                     q.yaml:1    127.0.0.1:1",
        "interval                   --interval  0.5s",
        "state_dir                  q.yaml:3    /file",
        "limits.queues              default     500",
        "limits.job_classes         default     200",
        "limits.sql_connections     default     10",
        "filed.main.url             q.yaml:7    redis://:***@cache:6379/0",
        "filed.main.prefix          default     discovered",
        "filed.main.retry_after     default     unknown",
        "filed.main.worker_timeout  default     unknown",
        "filed.main.worker_tries    default     unknown",
        "filed.main.queues          default     discovered",
        "",
        "CONNECTIONS",
        "Redis on cache:6379: at most 10 connections for 1 application",
        "",
        "The settings are valid. No server was contacted; `status` tries them.",
    ]


def test_check_config_takes_one_file():
    result = CliRunner().invoke(check_config, ["a.yaml", "--config", "b.yaml"])
    assert (result.exit_code, result.output.splitlines()[-1]) == (
        2,
        "Error: Give FILE or --config, not both.",
    )


def test_flags_alone_load_neither_yaml_nor_the_app_facts():
    script = (
        "import sys; from laravel_queue_exporter.cli.check_config import check_config;"
        "check_config(['--redis-url', 'redis://cache'], standalone_mode=False);"
        "print(sorted({'yaml', 'laravel_queue_exporter.model.app_facts'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1] == "[]"
