"""The installed package works by itself, away from the checkout."""

import re
import sys
import sysconfig
import tomllib
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.laravel.stored_queues import DatabaseQueues, RedisQueues
from tests.support.product.cli import cli_env
from tests.support.system.programs import CHECKOUT, run_program


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, so that changes are tested before they are committed."""
    folder = tmp_path_factory.mktemp("repository")
    # Git's own variables, as set inside a hook, would point these commands at the real repository.
    env = {name: value for name, value in cli_env().items() if not name.startswith("GIT_")}
    env["GIT_CONFIG_GLOBAL"] = "/dev/null"
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    run_program(*git, "init", cwd=folder, env=env)
    run_program(*git, f"--work-tree={CHECKOUT}", "add", "--all", cwd=folder, env=env)
    run_program(*git, "commit", "--message=Working tree", cwd=folder, env=env)
    run_program(*git, "checkout", ".", cwd=folder, env=env)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git URL"])
def executable(request, repository, tmp_path_factory):
    """The command, in a new environment that has the package and its pinned runtime dependencies only."""
    folder = tmp_path_factory.mktemp("install")
    if request.param == "wheel":
        # This builds the sdist first, and the wheel from that.
        run_program(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, repository)
        [source] = folder.glob("*.whl")
    else:
        source = f"git+{repository.as_uri()}"
    environment = folder / "venv"
    venv.create(environment, symlinks=True)
    run_program(
        *(sys.executable, "-m", "pip", "--python", environment / "bin/python", "install", source),
        *("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--ignore-installed"),
        env=cli_env({"PYTHONPATH": sysconfig.get_path("purelib")}),  # Lends hatchling to the build.
    )
    _link_runtime_dependencies(next(environment.glob("lib/*/site-packages")))
    return environment / "bin/laravel-queue-exporter"


def _pyproject():
    return tomllib.loads((CHECKOUT / "pyproject.toml").read_text())


def _pinned_versions(name):
    text = (CHECKOUT / "requirements" / f"{name}.txt").read_text()
    return dict(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE))


def _link_runtime_dependencies(site_packages):
    """Links are quicker than an install, and need no package index."""
    for name in _pinned_versions("runtime"):
        for distribution in metadata.distributions(name=name):  # None, if it is for another platform.
            for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                if not (site_packages / top).exists():
                    (site_packages / top).symlink_to(distribution.locate_file(top))


def test_the_package_is_imported_from_its_own_environment(executable, tmp_path):
    script = "import laravel_queue_exporter as package; print(package.__file__)"

    imported = run_program(executable.with_name("python"), "-c", script, cwd=tmp_path, env=cli_env())

    assert Path(imported.strip()).is_relative_to(executable.parents[1])


def test_demo_shows_its_jobs(executable, start_daemon):
    demo = start_daemon(command="demo", executable=executable)

    demo.wait_for_metrics(lambda metrics: metrics.total("jobs") > 0)

    assert demo.get("/").status == 200
    assert demo.terminate() == 0


def test_serve_reads_every_kind_of_store(executable, redis_server, database, start_daemon):
    RedisQueues(redis_server.client).ready()
    DatabaseQueues(database).ready()

    daemon = start_daemon(
        "--redis-url", redis_server.url, "--database-url", database.url, executable=executable
    )

    for connection in ("redis", "database"):
        daemon.wait_for_value("jobs", 1, connection=connection, queue="default", state="ready")
    assert daemon.terminate() == 0


def test_the_image_build_is_given_every_folder_of_the_wheel():
    wheel = _pyproject()["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = [*wheel["packages"], *wheel.get("force-include", ())]

    allowed = re.findall(r"^!(.+)", (CHECKOUT / ".dockerignore").read_text(), re.MULTILINE)

    assert [path for path in needed if not any(map(Path(path).is_relative_to, allowed))] == []


@pytest.mark.parametrize("name", ["runtime", "dev"])
def test_the_pinned_list_satisfies_pyproject(name):
    project = _pyproject()["project"]
    wanted = project["dependencies"] + project["optional-dependencies"].get(name, [])
    pinned = _pinned_versions(name)

    def is_met(requirement):
        version = pinned.get(canonicalize_name(requirement.name))
        return version is not None and version in requirement.specifier

    assert [line for line in wanted if not is_met(Requirement(line))] == [], "run `make lock`"


def test_rules_dashboards_and_runbooks_come_with_the_package(executable, start_daemon, tmp_path):
    rules = run_program(executable, "rules", cwd=tmp_path, env=cli_env())
    run_program(executable, "dashboards", "--output", "out", cwd=tmp_path, env=cli_env())
    runbook = start_daemon(command="demo", executable=executable).get("/runbooks/LaravelQueueStalled.md")

    assert rules == (CHECKOUT / "alerts/laravel-queue.rules.yml").read_text()
    run_program("diff", "--recursive", tmp_path / "out", CHECKOUT / "dashboards/grafana")
    assert runbook.data == (CHECKOUT / "alerts/runbooks/LaravelQueueStalled.md").read_bytes()
