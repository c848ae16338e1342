"""Which files are read, which wins, and what happens when one is bad."""

import json
import re

import pytest

from laravel_queue_exporter.app_folder.config import load_config
from laravel_queue_exporter.app_folder.php import evaluate_file, lookup, source
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.facts import Known, Place, Unknown
from tests.support.laravel.app_folders import make_app, skeleton, write_files
from tests.support.laravel.real_php import agrees, ask_php, plain
from tests.support.system.programs import CHECKOUT

CAPTURE = CHECKOUT / "tests/captures/laravel-13/config-cache"
CACHE = {"bootstrap/cache/config.php": (CAPTURE / "config.php").read_text()}
NO_CONFIG = {f"config/{name}.php": None for name in ("app", "cache", "database", "queue")}


@pytest.mark.parametrize(
    ("laravel", "prefix"), [(11, "shop_database_"), (12, "shop_database_"), (13, "shop-database-")]
)
def test_missing_files_fall_back_to_the_frameworks(laravel, prefix, config_of):
    config = config_of(laravel, env={"APP_NAME": "Shop", "DB_QUEUE_RETRY_AFTER": 30}, files=NO_CONFIG)
    redis, database = (config.connections.value[name] for name in ("redis", "database"))
    assert (redis.store.prefix.value, redis.retry_after.seconds) == (prefix, Known(90))
    assert [place.file for place in database.retry_after.seconds.places] == [".env"]


def test_connections_merge_by_name_but_the_redis_section_is_replaced_whole(config_of):
    config = config_of(
        queue="['connections' => ['redis' => ['driver' => 'redis'], 'sqs' => null]]",
        database="['redis' => ['default' => ['host' => 'h']]]",
    )
    connections = config.connections.value
    assert (connections["redis"].retry_after.seconds.value, connections["redis"].store.prefix.value) == (
        60,
        "",
    )
    assert ("database" in connections, "sqs" in connections) == (True, False)


@pytest.mark.parametrize(
    ("laravel", "bootstrap"),
    [(8, ""), (13, "return Application::configure()->create()->dontMergeFrameworkConfiguration();")],
)
def test_nothing_is_merged_before_laravel_11_or_when_the_app_says_so(laravel, bootstrap, config_of):
    queue = "['connections' => ['q' => ['driver' => 'sync']]]"
    config = config_of(laravel, queue=queue, files={"bootstrap/app.php": f"<?php {bootstrap}"})
    assert list(config.connections.value) == ["q"]


@pytest.mark.parametrize(
    "files",
    [
        {"bootstrap/app.php": "<?php $app->useConfigPath(base_path('settings'));"},
        {
            "bootstrap/app.php": "<?php return new App\\Application(dirname(__DIR__));",
            "app/Application.php": """<?php namespace App; class Application {
                function configPath($path = '') {
                    return $this->basePath.'/settings'.($path ? "/$path" : ''); } }""",
        },
    ],
)
def test_config_kept_in_another_folder(files, config_of):
    config = config_of(files=files | {"settings/queue.php": "<?php return ['default' => 'moved'];"})
    assert config.default_connection == Known("moved", (Place("settings/queue.php", 1),))


def test_versions_come_from_the_lock_and_else_from_the_constraints(config_of):
    versions = config_of(12, horizon=True).versions
    assert (versions.laravel.value, versions.carbon.value, versions.horizon.value) == (
        (12, 40, 0),
        (3, 10, 0),
        (5, 29, 1),
    )
    required = json.dumps({"require": {"laravel/framework": "^13.0 || ^12.2"}})
    versions = config_of(files={"composer.lock": None, "composer.json": required}).versions
    assert (versions.laravel.value, versions.carbon.value, versions.horizon.value) == (
        (12, 2, 0),
        (3, 0, 0),
        None,
    )


def test_with_no_version_only_what_depends_on_it_is_unknown(config_of):
    config = config_of(files={"composer.lock": None, "composer.json": None, "config/database.php": None})
    store = config.connections.value["redis"].store
    assert store.address.value.port == 6379
    assert "version" in store.prefix.why


def test_a_given_env_file_replaces_the_apps_and_the_monitors_variables_do_not_count(tmp_path, monkeypatch):
    monkeypatch.setenv("APP_NAME", "monitor")
    make_app(tmp_path, env={"APP_NAME": "local"}, files={".env.live": "QUEUE_CONNECTION=redis"})
    config = load_config(tmp_path, tmp_path / ".env.live").config
    assert (config.name.value, config.default_connection.places[0]) == ("Laravel", Place(".env.live", 1))
    with pytest.raises(SettingsError, match=r"\.env\.gone does not exist"):
        load_config(tmp_path, tmp_path / ".env.gone")


def test_the_result_lists_the_files_of_the_release_that_a_symlink_names(tmp_path):
    release = make_app(tmp_path / "releases/7")
    (tmp_path / "current").symlink_to(release)
    files = load_config(tmp_path / "current").config.files
    assert {release / ".env", release / "config/queue.php", release / "bootstrap/cache/config.php"} <= set(
        files
    )


def test_a_folder_that_is_not_an_app_is_refused(tmp_path):
    with pytest.raises(SettingsError, match="is not a Laravel app"):
        load_config(tmp_path)


def test_a_real_config_cache_is_read_as_php_reads_it(tmp_path):
    project = load_config(make_app(tmp_path, horizon=True, files=CACHE)).project
    cache = evaluate_file(project, project.file("bootstrap/cache/config.php"))
    assert agrees(cache, ask_php("code", [f"return require '{CAPTURE}/config.php';"])[0])
    expected = json.loads((CAPTURE / "expected.json").read_text())
    for name in ("cache", "database", "horizon", "queue"):
        assert as_json(plain(lookup(cache, name))) == expected[name]


def as_json(value):
    if not isinstance(value, dict):
        return value
    items = {key: as_json(entry) for key, entry in value.items()}
    return list(items.values()) if list(items) == list(range(len(items))) else items


def test_the_cache_wins_and_its_drift_is_listed_without_secrets(config_of):
    env = {"REDIS_PORT": 16379, "REDIS_QUEUE_RETRY_AFTER": 300, "DB_CONNECTION": "pgsql", "DB_PORT": 16332}
    config = config_of(
        horizon=True, files=CACHE, env=env | {"DB_USERNAME": "laravel", "DB_PASSWORD": "hunter"}
    )
    lease = config.connections.value["redis"].retry_after.seconds
    assert (lease.value, lease.places[0].file) == (90, "bootstrap/cache/config.php")
    assert config.failed_jobs.table.address.value.password == "it's a \\ test"
    assert config.default_connection.places[0].file == ".env"
    drift = {one.setting: (one.cached, one.source) for one in config.config_cache.drift}
    assert drift.pop("queue.connections.redis.retry_after") == ("90", "300")
    assert drift.pop("cache.default") == ("redis", "database")
    assert set(drift) == {"queue.failed server", "queue.connections.database server"}
    assert "hunter" not in repr(config)


def test_a_cache_with_no_env_beside_it_has_nothing_to_drift_from(config_of):
    assert config_of(files=CACHE | {".env": None}).config_cache.drift == ()


def test_env_gives_its_default_in_a_job_once_config_is_cached(tmp_path):
    project = load_config(make_app(tmp_path, env={"LIMIT": 5}, files=CACHE)).project
    assert project.functions["env"]([Known("LIMIT"), Known(9)]).value == 9


def test_a_syntax_error_is_named_and_the_other_files_are_read(config_of):
    config = config_of(files={"config/database.php": "<?php\nreturn [\n  'a' => 1\n  'b' => 2,\n];"})
    [problem] = config.problems
    assert (problem.place.file, problem.rejected_by_laravel) == ("config/database.php", True)
    assert problem.place.line in {3, 4}
    redis = config.connections.value["redis"]
    assert redis.retry_after.seconds.value == 90
    assert isinstance(redis.store.address, Unknown)
    assert isinstance(redis.store.prefix, Unknown)


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        (".env", "QUEUE_CONNECTION=redis".encode("utf-16"), "not UTF-8"),
        (".env", "QUEUE_CONNECTION=two words", "does not parse"),
        ("config/queue.php", "", "does not return an array"),
        ("config/queue.php", "<?php return [", "syntax error"),
        ("bootstrap/cache/config.php", "<?php return array (", "syntax error"),
    ],
)
def test_a_bad_file_gives_unknown_and_never_a_default(name, content, why, config_of):
    config = config_of(files={name: content})
    assert [(problem.place.file, why in problem.why) for problem in config.problems] == [(name, True)]
    assert isinstance(config.default_connection, Unknown)


def test_a_byte_order_mark_is_reported_only_where_php_refuses_it(config_of):
    config = config_of(
        files={
            "config/app.php": "\ufeff<?php declare(strict_types=1); return [];",
            "config/cache.php": "\ufeff<?php return [];",
        }
    )
    assert [(one.place.file, one.rejected_by_laravel) for one in config.problems] == [
        ("config/app.php", True)
    ]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: re.sub(r"(?m)(?<=[^p\n])$", " \t", text).replace("=>", "  =>\t").rstrip("\n"),
    ],
    ids=["crlf", "bom", "spacing"],
)
def test_files_as_people_save_them_give_the_same_result(resave, tmp_path):
    files = skeleton(horizon=True)
    clean = load_config(write_files(tmp_path, files)).config
    resaved = {name: resave(text) for name, text in files.items()}
    assert load_config(write_files(tmp_path, resaved)).config == clean


def test_a_large_file_is_read_unless_it_is_too_slow_to_parse(config_of, monkeypatch):
    large = "['default' => 'large', " + "'padding' => 1, " * 5000 + "]"
    assert config_of(queue=large).default_connection.value == "large"
    monkeypatch.setattr(source, "MAX_PARSE_SECONDS", -1)
    assert "to parse" in config_of(queue=large).default_connection.why
