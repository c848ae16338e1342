"""The `web` section, and secrets in files."""

import os
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from laravel_queue_exporter.cli.check_config import check_config
from laravel_queue_exporter.cli.options import alert_settings_of, settings_of
from laravel_queue_exporter.model.errors import SettingsError
from tests.support.servers.certificates import create_certificates
from tests.support.system.programs import run_program

REDIS = ("--redis-url", "redis://cache")
TLS = {"cert_file": "localhost.crt", "key_file": "localhost.key"}


def resolve(*arguments):
    return settings_of(check_config.make_context("check-config", list(arguments)))


def write_config(url="redis://cache", **top):
    applications = {"shop": {"connections": {"redis": {"driver": "redis", "url": url}}}}
    Path("q.yaml").write_text(yaml.safe_dump({"applications": applications, **top}))
    return "--config", "q.yaml"


def address_in(settings):
    return settings.applications[0].connections[0].address


@pytest.mark.parametrize(
    "url", ["redis://${file:%s}:${file:%s}@cache/2", "redis://cache/2?user=${file:%s}&password=${file:%s}"]
)
def test_a_file_in_a_url_may_hold_any_characters(tmp_path, url):
    text, path = "a:/?#@&=%41+ ${HOME} ü\n", tmp_path / "run@1:2 ?x=&"
    path.write_text(f"{text}\n")

    address = address_in(resolve(*write_config(url % (path, path))))

    assert (address.username, address.password, address.host, address.database) == (text, text, "cache", 2)


@pytest.mark.parametrize("content", [b"s3cret", b"s3cret\n", b"s3cret\r\n", b"\xef\xbb\xbfs3cret\r\n"])
def test_a_secret_is_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "s").write_bytes(content)

    assert address_in(resolve(*write_config(f"redis://:${{file:{tmp_path}/s}}@cache"))).password == "s3cret"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda _: None, "cannot be read: No such file"),
        (Path.mkdir, "is not a regular file"),
        (os.mkfifo, "is not a regular file"),
        (lambda path: path.write_text("s3cret", encoding="utf-16"), "is not UTF-8 text"),
        (lambda path: path.write_text("s3cret" * 20_000), "is larger than 64 KiB"),
    ],
)
def test_a_bad_secret_file_is_named_with_its_key(tmp_path, make, cause):
    make(tmp_path / "s")

    with pytest.raises(SettingsError, match=rf"q.yaml:\d+: .*\.url: {tmp_path}/s {cause}"):
        resolve(*write_config(f"redis://:${{file:{tmp_path}/s}}@cache"))


def test_a_relative_path_is_refused_and_an_escaped_reference_is_text():
    assert resolve(*write_config(web={"bearer_token": "$${file:/x}"})).web.bearer_token == "${file:/x}"
    with pytest.raises(SettingsError, match="not absolute"):
        resolve(*write_config("${file:secret}"))


def test_a_variable_may_name_a_file(monkeypatch):
    Path("url").write_text("redis://:s3cret@filed\n")
    monkeypatch.setenv("LQE_REDIS_URL_FILE", "url")

    assert address_in(resolve()).password == "s3cret"
    assert address_in(resolve(*REDIS)).host == "cache"
    Path("url").unlink()
    assert address_in(resolve(*write_config())).host == "cache"
    with pytest.raises(SettingsError, match=r"^LQE_REDIS_URL_FILE: .*url cannot be read"):
        resolve()
    monkeypatch.setenv("LQE_REDIS_URL", "redis://other")
    with pytest.raises(SettingsError, match="both set"):
        resolve()


@pytest.mark.parametrize(
    ("web", "mistake"),
    [
        ({"http_server_config": {"http2": False}}, "web.http_server_config: this key of exporter-toolkit"),
        ({"tls_server_config": TLS | {"min_version": "TLS13"}}, "min_version: this key of exporter-toolkit"),
        ({"basic_auth_user": {"ops": "s3cret"}}, "did you mean basic_auth_users?"),
        ({"basic_auth_users": {"ops": "$2y$10$s3cret"}}, "web.basic_auth_users.ops: is a bcrypt hash"),
        ({"basic_auth_users": {"ops": ""}}, "not empty"),
        ({"basic_auth_users": {"ops:s3cret": "x"}}, "cannot hold a colon"),
        ({"basic_auth_users": {}}, "at least one user"),
        ({"basic_auth_users": None}, "has no value"),
        ({"bearer_token": ""}, "must not be empty"),
        ({"tls_server_config": {"cert_file": "localhost.crt"}}, "key_file: is missing"),
        ({"tls_server_config": TLS | {"key_file": "gone.key"}}, "gone.key is missing"),
        ({"tls_server_config": TLS | {"key_file": "ca.key"}}, "and its own private key"),
        ({"tls_server_config": TLS | {"key_file": "locked.key"}}, "locked.key is encrypted"),
        ({"tls_server_config": TLS | {"client_ca_file": "q.yaml"}}, "holds no PEM certificate"),
    ],
)
def test_a_mistake_in_web_is_named_and_quotes_no_secret(tmp_path, web, mistake):
    create_certificates(tmp_path)
    run_program(
        "openssl", "ec", "-in", "localhost.key", "-aes128", "-passout", "pass:abcd", "-out", "locked.key"
    )

    with pytest.raises(SettingsError) as refusal:
        resolve(*write_config(web=web))

    assert mistake in str(refusal.value)
    assert "s3cret" not in str(refusal.value)


def test_a_web_file_goes_with_flags_or_a_config_file_that_has_no_web():
    Path("web.yaml").write_text("basic_auth_users: {ops: s3cret}")

    shown = CliRunner().invoke(check_config, [*REDIS, "--web-config", "web.yaml"]).output

    assert "web.basic_auth_users web.yaml:1 ops:***" in " ".join(shown.split())
    assert resolve(*write_config(), "--web-config", "web.yaml").web.passwords == {"ops": "s3cret"}
    with pytest.raises(SettingsError, match=r"--web-config: cannot be combined with web in q.yaml:\d"):
        resolve(*write_config(web={"bearer_token": "t"}), "--web-config", "web.yaml")


def test_a_command_that_serves_nothing_needs_no_key():
    write_config(web={"tls_server_config": TLS, "bearer_token": "${UNSET}"})

    assert alert_settings_of("q.yaml").web.scheme == "https"
