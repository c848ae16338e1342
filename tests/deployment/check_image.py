"""The Dockerfile, built by buildah on a debootstrapped base, so that no registry is needed. Needs root."""

import contextlib
import functools
import json
import shutil
import ssl

import pytest

from tests.support.product.cli import grant
from tests.support.product.metrics import Metrics
from tests.support.product.web import get
from tests.support.servers.certificates import create_certificates
from tests.support.system.process import Process
from tests.support.system.programs import CHECKOUT, find_program, run_program

CA_BUNDLE = "etc/ssl/certs/ca-certificates.crt"


class Container:
    """The image's files, user and variables, on this machine's network."""

    def __init__(self, folder):
        storage = ("--storage-driver=vfs", f"--root={folder}/storage", f"--runroot={folder}/run")
        buildah = functools.partial(run_program, "buildah", *storage, timeout=900)
        root = folder / "root"
        packages = "--include=python3,python3-venv,ca-certificates"
        run_program("debootstrap", "--variant=minbase", packages, "bookworm", root, timeout=900)
        # So that pip trusts what this machine trusts.
        shutil.copy(ssl.get_default_verify_paths().cafile, root / CA_BUNDLE)
        base = buildah("from", "scratch").strip()
        buildah("add", base, root, "/")
        variables = (f"--env=PIP_CERT=/{CA_BUNDLE}", "--env=PATH=/usr/sbin:/usr/bin:/sbin:/bin")
        buildah("config", *variables, base)
        buildah("commit", "--rm", base, "localhost/base")
        options = ("--isolation=chroot", "--format=docker", "--pull-never")
        buildah("build", *options, "--build-arg=BASE_IMAGE=localhost/base", "--tag=exporter", CHECKOUT)
        self.config = json.loads(buildah("inspect", "--type=image", "exporter"))["Docker"]["config"]
        self._name = buildah("from", "--pull-never", "localhost/exporter").strip()
        self._run = (find_program("buildah"), *storage, "run", "--isolation=chroot")

    def command(self, *args, options=()):
        return [*self._run, *options, self._name, "--", *args]

    def run(self, *args, options=()):
        return run_program(*self.command(*args, options=options))

    def check_health(self, port):
        script = self.config["Healthcheck"]["Test"][1]
        self.run("sh", "-c", script, options=[f"--env=LQE_LISTEN=127.0.0.1:{port}"])


@pytest.fixture(scope="module")
def container(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    yield Container(folder)
    shutil.rmtree(folder)


@pytest.fixture
def serve(cleanup, tmp_path, container):
    def start(*options):
        command = container.command(
            *container.config["Entrypoint"], *container.config["Cmd"], options=options
        )
        process = Process(command, tmp_path / "log")
        cleanup.callback(process.kill)
        process.wait_for(lambda: "Listening on" in process.log, timeout=60)
        return process

    return start


def test_it_has_the_extras_and_no_pip(container):
    container.run("python3", "-c", "import apprise, boto3, greenstalk")
    with pytest.raises(RuntimeError, match="No module named pip"):
        container.run("python3", "-m", "pip")


def test_it_serves_and_keeps_state_as_its_own_user(container, serve, closed_port, redis_server, create_app):
    create_app(redis=redis_server).dispatch()
    grant("--redis-url", redis_server.url)
    url = f"http://127.0.0.1:{closed_port}"
    options = (f"--env=LQE_LISTEN=127.0.0.1:{closed_port}", f"--env=LQE_REDIS_URL={redis_server.url}")
    with pytest.raises(RuntimeError, match="Connection refused"):
        container.check_health(closed_port)

    daemon = serve(*options)
    daemon.wait_for(lambda: get(f"{url}/metrics").status == 200)
    daemon.wait_for(lambda: Metrics(get(f"{url}/metrics").data.decode()).total("jobs", state="ready") == 1)
    assert get(f"{url}/runbooks/LaravelQueueStalled.md").status == 200
    container.check_health(closed_port)
    [state] = container.config["Volumes"]
    owners = daemon.wait_for(lambda: container.run("find", state, "-type", "f", "-printf", "%U\n"))
    assert set(owners.split()) == {"65534"}


def test_its_health_check_passes_behind_tls_and_a_login(
    container, serve, closed_port, redis_server, new_folder
):
    folder = new_folder("config")
    grant("--redis-url", redis_server.url)
    create_certificates(folder).key_file.chmod(0o644)
    tls = {"cert_file": "localhost.crt", "key_file": "localhost.key", "client_ca_file": "ca.crt"}
    config = {
        "applications": {"shop": {"connections": {"redis": {"driver": "redis", "url": redis_server.url}}}},
        "web": {"tls_server_config": tls, "bearer_token": "a" * 32},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    variables = (f"--env=LQE_LISTEN=127.0.0.1:{closed_port}", "--env=LQE_CONFIG=/config/config.yaml")
    daemon = serve(f"--volume={folder}:/config:ro", *variables)
    assert "Listening on https" in daemon.log

    def healthy():
        with contextlib.suppress(RuntimeError):
            container.check_health(closed_port)
            return True

    daemon.wait_for(healthy)
    assert "Traceback" not in daemon.log
