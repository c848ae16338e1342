"""TLS, logins and their renewal, on the real daemon."""

import json
import shutil
import socket
import ssl
from urllib.parse import quote

import pytest
import urllib3
import yaml

from tests.support.alerts.config import write_config
from tests.support.alerts.receivers import Webhook
from tests.support.product.cli import run_cli
from tests.support.product.secured_daemon import SecuredDaemon, basic, bearer, tls_section
from tests.support.servers.certificates import create_certificates

PASSWORD = "p@ss:/wörd #1"
TOKEN = "first-token"
PATHS = ("/", "/metrics", "/api/status", "/runbooks/LaravelQueueStalled.md")


@pytest.fixture
def certificates(new_folder):
    return create_certificates(new_folder("tls"))


@pytest.fixture
def web_file(tmp_path):
    return tmp_path / "web.yaml"


@pytest.fixture
def start(cleanup, new_folder, redis_server, web_file):
    def start(web, *flags, **client):
        web_file.write_text(yaml.safe_dump(web))
        flags = flags or ("--redis-url", redis_server.url)
        daemon = SecuredDaemon(new_folder("daemon"), *flags, "--web-config", web_file, client=client)
        cleanup.enter_context(daemon).wait_until_up()
        return daemon

    return start


def test_only_the_health_check_needs_no_login(start, certificates):
    web = {"tls_server_config": tls_section(certificates), "bearer_token": TOKEN}
    web["basic_auth_users"] = {"ops": PASSWORD, "prometheus": "other"}
    daemon = start(web, ca_certs=certificates.ca_file, headers=bearer(TOKEN))
    wrong = [{}, basic("ops:other"), basic("ops:"), bearer(TOKEN[:-1]), {"Authorization": "Basic \xff"}]

    assert daemon.url.startswith("https://")
    assert daemon.get("/-/healthy", headers={}).status == 200
    assert {daemon.get(path, headers=basic(f"ops:{PASSWORD}")).status for path in PATHS} == {200}
    for path in (*PATHS, "/static/missing.css", "/-/healthy/"):
        assert {daemon.get(path, headers=headers).status for headers in wrong} == {401}, path
    assert daemon.get("/", headers={}).headers["WWW-Authenticate"].startswith("Basic ")
    assert daemon.log.count("wrong credentials") == 1


def test_status_logs_in_and_says_what_it_lacks(start, certificates, tmp_path):
    tls = tls_section(certificates) | {"client_ca_file": str(certificates.ca_file)}
    own = {"cert_file": certificates.cert_file, "key_file": certificates.key_file}
    web = {"tls_server_config": tls, "basic_auth_users": {"ops": PASSWORD}, "bearer_token": TOKEN}
    daemon = start(web, ca_certs=certificates.ca_file, headers=bearer(TOKEN), **own)
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    trust = ("--ca-file", certificates.ca_file)
    identity = ("--cert-file", certificates.cert_file, "--key-file", certificates.key_file)

    def status(login, *flags, **env):
        return run_cli(
            "status", "--url", f"https://{login}{daemon.address}", "--format", "json", *flags, env=env
        )

    assert daemon.get("/-/healthy", cert_file=None, key_file=None, headers={}).status == 200
    assert json.loads(status(f"ops:{quote(PASSWORD, safe='')}@", *trust, *identity).stdout)["sources"]
    assert json.loads(status("", *trust, *identity, LQE_BEARER_TOKEN_FILE=tmp_path / "token").stdout)[
        "sources"
    ]
    for result, advice in [
        (status("ops:hunter2@"), "--ca-file"),
        (status("ops:hunter2@", *trust), "--cert-file"),
        (status("ops:hunter2@", *trust, *identity), "401"),
        (status("ops:123/hunter2@"), "percent-encoded"),
    ]:
        assert result.returncode == 2
        assert advice in result.stderr
        assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1_1")
def test_an_old_tls_version_and_an_untrusted_certificate_are_refused(start, certificates, new_folder):
    tls = tls_section(certificates) | {"client_ca_file": str(certificates.ca_file)}
    daemon = start({"tls_server_config": tls}, ca_certs=certificates.ca_file, **tls_section(certificates))
    old = ssl.create_default_context(cafile=certificates.ca_file)
    old.set_ciphers("DEFAULT:@SECLEVEL=0")
    old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_1

    with socket.create_connection(("127.0.0.1", daemon.port)) as plain, pytest.raises(OSError):  # noqa: PT011
        old.wrap_socket(plain, server_hostname="localhost")
    daemon.wait_for(lambda: "UNSUPPORTED_PROTOCOL" in daemon.log)
    with pytest.raises(urllib3.exceptions.HTTPError):
        daemon.get("/metrics", **tls_section(create_certificates(new_folder("untrusted"))))


def test_sighup_renews_the_certificate_and_token_unless_one_is_bad(
    start, certificates, new_folder, tmp_path, web_file
):
    token, renewed = tmp_path / "token", create_certificates(new_folder("renewed"))
    token.write_text(TOKEN)
    web = {"tls_server_config": tls_section(certificates), "bearer_token": f"${{file:{token}}}"}
    daemon = start(web, ca_certs=certificates.ca_file, headers=bearer(TOKEN))
    kept_open = urllib3.connection_from_url(daemon.url, ca_certs=certificates.ca_file, retries=False)
    assert kept_open.request("GET", "/metrics", headers=bearer(TOKEN)).status == 200

    token.write_text("second-token\n")
    shutil.copy(renewed.cert_file, certificates.cert_file)
    assert not daemon.reload()
    assert "are not a PEM certificate and its own private key" in daemon.log
    assert daemon.get("/metrics").status == 200

    shutil.copy(renewed.key_file, certificates.key_file)
    assert daemon.reload()
    assert daemon.get("/metrics", ca_certs=renewed.ca_file).status == 401
    assert daemon.get("/metrics", ca_certs=renewed.ca_file, headers=bearer("second-token")).status == 200
    assert kept_open.request("GET", "/metrics", headers=bearer(TOKEN)).status == 401
    assert kept_open.request("GET", "/-/healthy").headers["Connection"] == "close"

    web_file.write_text(f"bearer_token: {TOKEN}")
    assert not daemon.reload()
    assert "TLS cannot be turned on or off without a restart" in daemon.log


def test_links_in_alerts_use_https(start, certificates, redis_server, cleanup, tmp_path):
    hook = cleanup.enter_context(Webhook())
    config = write_config(tmp_path / "queues.yaml", redis=redis_server, receivers=[hook.receiver])

    daemon = start(
        {"tls_server_config": tls_section(certificates)}, "--config", config, ca_certs=certificates.ca_file
    )

    # Redis runs with no persistence here, which is an alert.
    assert hook.wait_for(lambda: hook.bodies)[0]["externalURL"].rstrip("/") == daemon.url
