"""Secrets in an app's .env, PHP config, config cache, job classes and worker definitions."""

import json

from tests.support.laravel.app_folders import make_app, skeleton
from tests.support.laravel.audited_apps import job
from tests.support.product.outputs import run_commands
from tests.support.product.planted import leaks, secret
from tests.support.product.planted_logins import database_url, is_logged_in, redis_login

FORMATS = ("text", "json", "sarif", "github")


def worker(name):
    """Its timeout is unsafe, so the audit reports the very line that has the secret."""
    return f"php -d app.key={secret(f'{name}argument')} artisan queue:work redis --queue={name} --timeout=99"


def url(place):
    return f"redis://ops:{secret(place)}@127.0.0.1:1"


# Each file is named after the queue that its worker serves.
WORKERS = {
    "deploy/supervisor.conf": f"""\
[inet_http_server]
password={secret("supervisorlogin")}
[program:worker]
command={worker("supervisor")}
environment=REDIS_URL="{url("supervisorurl")}",DB_PASSWORD={secret("supervisor")}
""",
    "deploy/systemd.service": f"""\
[Service]
Environment="DB_PASSWORD={secret("systemd")}" REDIS_URL={url("systemdurl")}
SetCredential=key:{secret("credential")}
ExecStart=/usr/bin/{worker("systemd")}
""",
    "compose.yaml": f"""\
services:
  worker:
    command: {worker("compose")}
    environment: {{REDIS_URL: "{url("composeurl")}", DB_PASSWORD: "${{DB_PASSWORD:-{secret("compose")}}}"}}
""",
    "deploy/kubernetes.yaml": f"""\
kind: Secret
stringData: {{DB_PASSWORD: {secret("kubernetessecret")}}}
---
kind: Deployment
metadata: {{name: worker}}
spec:
  template:
    spec:
      containers:
        - name: worker
          command: [sh, -c, "{worker("kubernetes")}"]
          env: [{{name: REDIS_URL, value: "{url("kubernetesurl")}"}}]
""",
    "Dockerfile": f"FROM php\nENV DB_PASSWORD={secret('dockerfile')}\nCMD {worker('dockerfile')}\n",
    "Procfile": f"worker: DB_PASSWORD={secret('procfile')} {worker('procfile')}\n",
    "deploy/crontab": f"DB_PASSWORD={secret('crontab')}\n* * * * * {worker('crontab')}\n",
    "deploy/script.sh": f"#!/bin/sh\nexport DB_PASSWORD={secret('script')}\n{worker('script')}\n",
}
QUEUES = ("supervisor", "systemd", "compose", "kubernetes", "dockerfile", "procfile", "crontab", "script")
# Each is reported as unread, by its name.
BROKEN = {
    "deploy/broken.yaml": f"services:\n  w: {{command: php artisan queue:work, x: '{secret('yaml')}}}\n",
    "deploy/broken.conf": f"[program:w]\ncommand=php artisan queue:work redis {secret('strayword')}\n",
    "config/cache.php": f"<?php return ['key' => '{secret('php')}' {secret('phpword')}];",
}


def cached_config(redis_server):
    """It differs from the app's sources in the password alone."""
    user, password = redis_login("cached", redis_server).split(":")
    server = {"host": redis_server.host, "port": redis_server.port, "username": user, "password": password}
    redis = {"driver": "redis", "queue": "default", "retry_after": 90}
    config = {
        "app": {"name": "cached", "env": "production", "key": secret("cachedkey")},
        "database": {"redis": {"default": server}},
        "queue": {"default": "redis", "connections": {"redis": redis}, "failed": {"driver": "null"}},
        "services": {"stripe": {"secret": secret("cachedservice")}},
    }
    array = json.dumps(config, separators=(", ", " => ")).translate(str.maketrans("{}", "[]"))
    return f"<?php return {array};"


def test_an_app_is_audited_and_watched_without_the_secrets_in_its_files(
    redis_server, create_database, new_folder, observe
):
    env = {
        "QUEUE_CONNECTION": "redis",
        "REDIS_URL": f"redis://{redis_login('dotenv', redis_server)}@{redis_server.address}",
        "REDIS_PASSWORD": secret("overridden"),
        "DB_CONNECTION": "mysql",
        "DB_URL": database_url("dotenv", create_database("mysql")),
    }
    written = f"'password' => '{secret('literal')}'"
    files = {
        "config/database.php": skeleton()["config/database.php"].replace("'prefix' => ''", written),
        **job(body=f"public $timeout = 300; private $key = '{secret('jobclass')}';"),
    }
    shop = make_app(new_folder("shop"), env=env, files=files | WORKERS | BROKEN)
    cache = {"bootstrap/cache/config.php": cached_config(redis_server)}
    cached = make_app(new_folder("cached"), env=env, files=cache)
    daemon = observe({"shop": {"path": str(shop)}, "cached": {"path": str(cached)}}, "UnsafeTimeout")
    redis_server.client.rpush("laravel-database-queues:supervisor", json.dumps({"job": "App\\Run@run"}))

    daemon.wait_for_value("source_up", 1, application="shop", source="failed_jobs")
    for name, login in (("shop", "dotenv"), ("cached", "cached")):
        daemon.wait_for_value("source_up", 1, application=name, source="queues")
        assert is_logged_in(login, redis_server)
    outputs = daemon.outputs(
        check=("check-config", daemon.config),
        drift=("audit", cached),
        **{form: ("audit", shop, "--format", form) for form in FORMATS},
    )

    assert all(f"{queue} (timeout " in outputs["check"] for queue in QUEUES)
    assert all(file in outputs["check"] for file in BROKEN)
    for name in FORMATS:
        assert [file for file in (*WORKERS, "Transcode.php") if file not in outputs[name]] == [], name
    assert all("deploy/supervisor.conf" in outputs[name] for name in ("page", "document", "status"))
    assert "other credentials" in outputs["drift"]
    assert leaks(outputs) == {}


def test_a_password_that_breaks_its_url_is_not_shown_as_another_part(new_folder):
    """Left unencoded, each of these ends the login early, and the rest reads as a host, a port or a path."""
    commands = {}
    for name, password in {"slash": f"12/{secret('slash')}", "at": f"a@{secret('at')}/b#c"}.items():
        env = {"DB_CONNECTION": "mysql", "DB_URL": f"'mysql://localhost:{password}@127.0.0.1/shop'"}
        commands[name] = ("check-config", "--app", make_app(new_folder(name), env=env))

    outputs = run_commands(commands)

    assert leaks(outputs) == {}
    assert all("in a password write / as %2F" in text for text in outputs.values())
