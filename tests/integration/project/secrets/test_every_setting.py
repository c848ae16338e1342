"""A secret in every setting that can hold one, and two guards that fail when a new setting is left out."""

import ast
import dataclasses
import importlib
import pkgutil
from pathlib import Path
from typing import get_args

import pytest
import yaml

from laravel_queue_exporter import model
from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.model.settings import StoreKind
from laravel_queue_exporter.settings.file import reader
from laravel_queue_exporter.settings.flags import Given
from laravel_queue_exporter.settings.resolve import resolve
from tests.support.laravel.app_folders import make_app
from tests.support.product.outputs import pages_of, run_commands, state_of
from tests.support.product.planted import is_planted, leaks, secret
from tests.support.product.secured_daemon import SecuredDaemon, bearer

# The keys of the file that are no secret: names, numbers, paths, and URLs in which a login is refused.
SHOWN_KEYS = {
    *("alert", "cert_file", "client_ca_file", "driver", "enabled", "endpoint", "env_file"),
    *("external_url", "for", "group_by", "group_interval", "interval", "job_classes", "key_file", "limits"),
    *("listen", "match", "name", "overrides", "path", "prefix", "queues", "reason", "region"),
    *("repeat_interval", "retry_after", "send_resolved", "severities", "silences", "state_dir", "suffix"),
    *("table", "threshold", "timeout", "tls_server_config", "tries", "type", "until", "worker_timeout"),
    *("labels", "sql_connections", "worker_tries", "workers"),
}
# Hidden fields that no setting fills.
NOT_SETTINGS = {"AppFolder.facts", "BeanstalkdAddress.password", "HeldLock.key", "HeldLock.owner"}
STORES = ("failed_jobs", "batches", "cache", "locks", "horizon")


@pytest.fixture
def settings(closed_port, tmp_path):
    """Each address is a closed port."""
    closed = f"127.0.0.1:{closed_port}"

    def url(scheme, place, rest=""):
        return f"{scheme}://ops:{secret(place)}@{closed}/{rest}"

    def hook(place):
        return url("http", place, f"{secret(f'{place}path')}?k={secret(f'{place}query')}")

    sqs = {"driver": "sqs", "url": f"http://{closed}/1"} | {k: secret(k) for k in ("key", "secret", "token")}
    in_php = {"prefix" if key == "url" else key: text for key, text in sqs.items()}
    entry = ", ".join(f"'{key}' => '{text}'" for key, text in in_php.items())
    queue = f"<?php return ['default' => 'sqs', 'connections' => ['sqs' => [{entry}]]];"
    folder = make_app(tmp_path / "app", env={"CACHE_STORE": "array"}, files={"config/queue.php": queue})
    sentinel = f"main/0?sentinel_password={secret('sentinel')}"
    shop = {
        "connections": {
            "redis": {"driver": "redis", "url": url("redis", "redis"), "prefix": ""},
            "sentinel": {"driver": "redis", "url": url("redis+sentinel", "master", sentinel), "prefix": ""},
            "cluster": {"driver": "redis", "url": url("redis+cluster", "cluster"), "prefix": "cluster_"},
            "database": {"driver": "database", "url": url("mysql", "database", "shop")},
            "sqs": sqs,
        },
        "failed_jobs": {"url": url("pgsql", "failedjobs", "shop")},
        "batches": {"url": f"mariadb://{closed}/shop?user=ops&password={secret('batches')}"},
        "cache": {"url": f"unix://:{secret('cache')}@{tmp_path}/absent.sock"},
        "locks": {"url": url("rediss", "locks", "1")},
        "horizon": {"url": url("redis", "horizon", "2")},
    }
    receivers = [
        {"type": "pagerduty", "url": hook("pagerduty"), "routing_key": secret("routingkey")},
        {"type": "alertmanager", "urls": [hook("manager")], "bearer_token": secret("managertoken")},
        {"type": "webhook", "url": hook("hook"), "bearer_token": secret("hooktoken")},
        {"type": "apprise", "urls": [url("json", "chat", secret("chatpath"))]},
    ]
    return {
        "web": {"basic_auth_users": {"ops": secret("webpassword")}, "bearer_token": secret("webtoken")},
        "applications": {"shop": shop, "folder": {"path": str(folder)}},
        "alerts": {"receivers": receivers, "heartbeat": {"url": hook("heartbeat")}},
    }


def write(file, settings):
    file.write_text(yaml.safe_dump(settings))
    return file


def members(value):
    """Each (owner, name, value) at any depth of dataclasses and collections."""
    if dataclasses.is_dataclass(value):
        pairs = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    elif isinstance(value, dict):
        pairs = value.items()
    else:
        pairs = enumerate(value) if isinstance(value, list | tuple) else ()
    for name, member in pairs:
        yield value, name, member
        yield from members(member)


def holds_a_secret(value):
    return any(isinstance(text, str) and is_planted(text) for *_, text in members([value]))


def keys_of_the_file():
    """The first argument of each call that declares a key of a Section."""
    methods = {"child", "read", "read_or", "read_list", "setting"}
    sources = (file for file in Path(reader.__file__).parent.glob("*.py") if file.name != "document.py")
    calls = (node for file in sources for node in ast.walk(ast.parse(file.read_text())))
    keys = [
        call.args[0]
        for call in calls
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr in methods
    ]
    # Only the names of the stores come from a variable. Any other such key would escape the guard.
    assert [ast.unparse(key) for key in keys if not isinstance(key, ast.Constant)] == ["kind"]
    return {key.value for key in keys if isinstance(key, ast.Constant)} | set(get_args(StoreKind))


def test_every_key_of_the_file_is_planted_or_known_to_be_no_secret(settings):
    keys = keys_of_the_file()

    assert keys - {name for _, name, value in members(settings) if holds_a_secret(value)} == SHOWN_KEYS


def test_every_field_that_the_model_hides_is_planted(settings, tmp_path):
    names = (f"{model.__name__}.{module.name}" for module in pkgutil.iter_modules(model.__path__))
    kinds = [kind for name in names for kind in vars(importlib.import_module(name)).values()]
    hidden = {
        f"{kind.__name__}.{field.name}"
        for kind in kinds
        if isinstance(kind, type) and dataclasses.is_dataclass(kind) and not kind.__name__.startswith("_")
        for field in dataclasses.fields(kind)
        if not field.repr
    }

    file = write(tmp_path / "config.yaml", settings)
    resolved = resolve({"config": Given(str(file), "--config")}, {}, VOCABULARY)

    found = [(owner, name) for owner, name, value in members(resolved) if holds_a_secret(value)]
    assert hidden - NOT_SETTINGS - {f"{type(owner).__name__}.{name}" for owner, name in found} == set()
    assert leaks({"repr": repr(resolved)}) == {}


def test_no_setting_is_shown(settings, tmp_path, cleanup, new_folder):
    file = write(tmp_path / "config.yaml", settings)
    client = {"headers": bearer(secret("webtoken"))}
    flags = ("--config", file, "--log-level", "debug")
    daemon = cleanup.enter_context(SecuredDaemon(new_folder("daemon"), *flags, client=client))
    names = ("check-config", "status", "grants", "test-alert")

    outputs = run_commands({name: (name, "--config", file) for name in names})
    daemon.wait_for(lambda: daemon.get("/-/healthy").status == 200)
    daemon.wait_for(lambda: all(source["error"] for source in daemon.status()["sources"]))
    outputs |= pages_of(daemon)
    assert daemon.terminate() == 0

    rows = [f"shop.{name}.url" for name in (*settings["applications"]["shop"]["connections"], *STORES)]
    for name in ("check-config", "document"):
        assert all(row in outputs[name] for row in (*rows, "folder.sqs.token", "alerts.heartbeat"))
    assert "Nothing could be read" in outputs["status"]
    assert outputs["test-alert"].count("FAILED") >= len(settings["alerts"]["receivers"])
    assert leaks(outputs | {"log": daemon.log, "state": state_of(daemon)}) == {}


@pytest.mark.parametrize("template", ["{}\n{}", "${{{}{}"], ids=["two lines", "open variable"])
def test_no_setting_is_quoted_by_its_mistake(settings, tmp_path, template):
    planted = [each for each in members(settings) if isinstance(each[2], str) and is_planted(each[2])]
    for owner, name, text in planted:
        owner[name] = template.format(text, text)
    file = write(tmp_path / "config.yaml", settings)

    outputs = run_commands({"mistakes": ("check-config", file)})

    assert outputs["mistakes"].count(f"{file}:") == len(planted)
    assert leaks(outputs) == {}
