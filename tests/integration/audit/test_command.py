"""The `audit` command: exit codes, formats, ignores and baselines."""

import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from laravel_queue_exporter.cli.audit import audit
from tests.support.laravel.app_folders import make_app, write_files
from tests.support.laravel.audited_apps import REDIS, connections, job, redis, supervisor
from tests.support.product.cli import run_cli

SLOW = job(attribute="#[Timeout(120)]")
WORKER = supervisor("queue:work")
FORMATS = ["text", "json", "sarif", "github"]
IGNORE_FILE = ".queue-audit.yaml"


@pytest.fixture
def app(tmp_path):
    return make_app(tmp_path / "shop", env=REDIS, files=SLOW | WORKER)


def invoke(*arguments):
    return CliRunner().invoke(audit, list(map(str, arguments)), env={"COLUMNS": "80"})


def report(*arguments):
    return json.loads(invoke(*arguments, "--format=json").stdout)


def errors(document):
    return [finding for finding in document["findings"] if finding["severity"] == "error"]


@pytest.mark.parametrize(
    ("files", "flags", "code"),
    [
        (SLOW, "", 1),
        (SLOW, "--fail-on never", 0),
        (job(attribute="#[Timeout(89)]"), "", 0),
        (job(attribute="#[Timeout(89)]"), "--fail-on warning", 1),
        ({}, "--fail-on warning", 0),
        ({}, "--fail-on info", 1),
        ({}, "--strict", 3),
        (WORKER, "--strict", 0),
        (connections(redis=redis("lease()")), "", 3),
        ({".env": "APP_NAME=two words\n"}, "", 3),
    ],
)
def test_exit_codes(tmp_path, files, flags, code):
    result = invoke(make_app(tmp_path, env=REDIS, files=files), *flags.split())
    assert (result.exit_code, "errors, " in result.stdout or "error, " in result.stdout) == (code, True)


def test_a_folder_that_is_not_an_app_is_refused(tmp_path):
    result = run_cli("audit", tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert str(tmp_path) in result.stderr


def test_text_draws_the_ladder_that_the_docs_show(app):
    text = invoke(app).stdout
    assert text.split("\n\n")[0] in (Path(__file__).parents[3] / "docs/audit.md").read_text()
    assert "margin -30s" in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 80


def test_json(app):
    document = report(app)
    assert document["default_connection"] == "redis"
    assert document["connections"]["redis"] == {
        "driver": "redis",
        "queue": "default",
        "retry_after": 90,
        "prefix": "laravel-database-",
        "in_use": True,
    }
    (finding,) = errors(document)
    assert finding["numbers"]["margin"] == -30
    assert finding["locations"][0].items() >= {"file": "app/Jobs/Transcode.php", "line": 5}.items()


def test_the_margin_of_no_timeout_is_null(app):
    write_files(app, job(attribute="#[Timeout(0)]"))
    assert errors(report(app))[0]["numbers"] == {"timeout": 0, "retry_after": 90, "margin": None}


def test_an_env_file_and_workers_from_elsewhere(app, tmp_path):
    write_files(tmp_path, supervisor("queue:work --timeout=300") | {"prod.env": "DB_QUEUE_RETRY_AFTER=200"})
    (finding,) = errors(report(app, "--env-file", tmp_path / "prod.env", "--workers", tmp_path / "deploy"))
    assert finding["numbers"] == {"timeout": 300, "retry_after": 200, "margin": -100}


@pytest.fixture
def awkward_app(tmp_path, monkeypatch):
    name = "a\\n::error::100%{0}\\e[31m[bold]"
    queue = f"""['default' => "{name}", 'connections' => ["{name}" => [{redis(90)}]]]"""
    files = {
        "config/queue.php": f"<?php return {queue};",
        "app/Jobs/a, b:#%/Transcode.php": SLOW["app/Jobs/Transcode.php"],
    }
    monkeypatch.chdir(tmp_path)
    return make_app(tmp_path / "shop", files=files)


def test_text_keeps_names_as_text(awkward_app):
    assert "Connection a\\n::error::100%{0}\\x1b[31m[bold] " in invoke(awkward_app).stdout


def test_github_annotations_are_escaped_and_start_at_the_checkout(awkward_app):
    lines = invoke(awkward_app, "--format=github").stdout.splitlines()
    (error,) = (line for line in lines if not line.startswith("::notice "))
    assert error.startswith("::error file=shop/app/Jobs/a%2C b%3A#%25/Transcode.php,line=5,title=timeout-")
    assert "connection a%0A::error::100%25{0}" in error


def test_sarif_is_escaped_and_lists_what_was_not_evaluated(awkward_app):
    (run,) = json.loads(invoke(awkward_app, "--format=sarif").stdout)["runs"]
    result = run["results"][0]
    assert (result["ruleId"], result["level"]) == ("timeout-exceeds-retry-after", "error")
    assert "100%{{0}}" in result["message"]["text"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "shop/app/Jobs/a%2C%20b%3A%23%25/Transcode.php"},
        "region": {"startLine": 5},
    }
    assert "the workers" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("last_line", ["", "BROKEN=hunter2 hunter2"])
def test_no_secret_is_printed(app, form, last_line):
    secrets = "REDIS_URL=redis://user:hunter2@127.0.0.1:1\nREDIS_PASSWORD=hunter2\nDB_PASSWORD=hunter2\n"
    env = f"{secrets}QUEUE_CONNECTION=redis\nCACHE_STORE=redis\nAWS_SECRET_ACCESS_KEY=hunter2\n{last_line}\n"
    database = "['redis' => ['default' => ['host' => '127.0.0.1', 'port' => 1, 'password' => 'hunter2-old']]]"
    queue = f"['default' => 'redis', 'connections' => ['redis' => [{redis(90)}]]]"
    cache = f"<?php return ['database' => {database}, 'queue' => {queue}];"
    for files in ({".env": env}, {"bootstrap/cache/config.php": cache}):
        result = invoke(write_files(app, files), "--format", form)
        assert result.exit_code in {1, 3}
        assert result.stdout
        assert "hunter2" not in result.output


def test_no_socket_is_opened_and_no_program_is_run(app):
    watched = """
import os, sys
def refuse(event, arguments):
    if event.startswith(("socket.", "subprocess.", "os.exec", "os.system", "os.posix_spawn")):
        os._exit(99)
sys.addaudithook(refuse)
from laravel_queue_exporter.cli.main import main
main()
"""
    write_files(app, {IGNORE_FILE: "ignore:\n  - {check: after-commit-off, reason: No transactions.}\n"})
    result = run_cli("-c", watched, "audit", app, executable=sys.executable)
    assert (result.returncode, result.stderr) == (1, "")
    assert "1 ignored" in result.stdout


def test_a_baseline_survives_moved_lines_and_shows_a_new_class(app, tmp_path):
    baseline = tmp_path / "baseline.json"
    assert invoke(app, "--write-baseline", baseline).exit_code == 0
    for file in app.glob("[ac]*/**/*.php"):
        file.write_text(file.read_text().replace("<?php", "<?php\n\n\n"))
    assert report(app, "--baseline", baseline)["findings"] == []

    write_files(app, job("Export", "public $timeout = 100;"))
    (finding,) = report(app, "--baseline", baseline)["findings"]
    assert [location["subject"] for location in finding["locations"]] == ["App\\Jobs\\Export"]
    assert finding["numbers"]["timeout"] == 100


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "cannot be read"), ("[]", "is not a baseline"), (b"\xff", "is not a baseline")],
)
def test_a_bad_baseline_is_refused(app, content, cause):
    write_files(app, {"baseline.json": content})
    assert f"baseline.json: {cause}" in str(invoke(app, "--baseline", app / "baseline.json").exception)


@pytest.mark.parametrize("scope", ["subject: App\\Jobs\\Transcode", "file: app/*/Trans*"])
def test_an_ignore_covers_only_what_it_names(app, scope):
    entries = f"- check: timeout-exceeds-retry-after\n  {scope}\n  reason: One worker.\n"
    entries += "- {check: config-cache-stale, reason: Old.}"
    write_files(app, job("Export", "public $timeout = 100;") | {IGNORE_FILE: f"ignore:\n{entries}"})
    document = report(app)
    assert [location["subject"] for location in errors(document)[0]["locations"]] == ["App\\Jobs\\Export"]
    assert (document["ignored"], document["unused_ignores"]) == (1, [f"{IGNORE_FILE}:5"])


def test_an_accepted_unknown_is_still_listed(tmp_path):
    ignores = "ignore:\n- {unknown: the lease of connection sqs, reason: Set by Terraform.}"
    app = make_app(tmp_path, env={"QUEUE_CONNECTION": "sqs"}, files={IGNORE_FILE: ignores})
    assert invoke(app).exit_code == 0
    assert report(app)["unknown"][0]["accepted"] == "Set by Terraform."


@pytest.mark.parametrize(
    ("entry", "mistake"),
    [
        ("- check: after-commit-off", "reason: is missing"),
        ("- {check: after-commit-off, reason: ' '}", "reason: must not be empty"),
        ("- {check: after-comit-off, reason: x}", "did you mean after-commit-off?"),
        ("- reason: x", "must have either check or unknown"),
        ("  check: after-commit-off", "must be a list"),
    ],
)
def test_a_bad_ignore_is_refused(app, entry, mistake):
    write_files(app, {IGNORE_FILE: f"ignore:\n{entry}\n"})
    message = str(invoke(app).exception)
    assert f"{IGNORE_FILE}:" in message
    assert mistake in message
