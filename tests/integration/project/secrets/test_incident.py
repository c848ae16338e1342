"""Real workers, jobs full of secrets, a breach and an outage, told to every kind of receiver."""

import json
import re
from dataclasses import dataclass

import pytest
import yaml

from tests.support.alerts.receivers import HttpStandIn, Mailbox, PagerDuty, Webhook
from tests.support.laravel.deployed_app import DeployedApp
from tests.support.product.outputs import pages_of, run_commands, state_of
from tests.support.product.planted import leaks, secret
from tests.support.product.secured_daemon import SecuredDaemon, basic, bearer, tls_section
from tests.support.servers import database as databases
from tests.support.servers.certificates import create_certificates
from tests.support.system.programs import CHECKOUT
from tests.support.system.waiting import wait_for

EXPECTED_ALERTS = {
    f"LaravelQueue{name}"
    for name in ("LeaseBreached", "FailuresHigh", "LockOrphaned", "BatchStuck", "SourceDown")
}


@dataclass
class Receivers:
    pagerduty: PagerDuty
    webhook: Webhook
    alertmanager: HttpStandIn
    chat: HttpStandIn
    mailbox: Mailbox
    failing: HttpStandIn

    def section(self, closed_port):
        def with_secrets(address, name):
            return f"http://ops:{secret(f'{name}login')}@{address}/{secret(f'{name}path')}?k={secret(f'{name}query')}"

        at_once = {"group_interval": 0}
        return {
            "receivers": [
                self.pagerduty.receiver | {"routing_key": "${PAGERDUTY_KEY}"},
                {"type": "webhook", "url": self.webhook.url, "bearer_token": secret("hooktoken"), **at_once},
                {"type": "alertmanager", "urls": [with_secrets(self.alertmanager.address, "manager")]},
                {"type": "apprise", "urls": [f"json://{self.chat.address}/{secret('chatpath')}"], **at_once},
                self.mailbox.receiver | at_once,
                {
                    "type": "webhook",
                    "name": "refusing",
                    "url": with_secrets(self.failing.address, "refusing"),
                },
                {"type": "webhook", "name": "gone", "url": with_secrets(f"127.0.0.1:{closed_port}", "gone")},
                {"type": "apprise", "urls": [f"json://ops:{secret('chatlogin')}@127.0.0.1:{closed_port}/"]},
            ],
            "heartbeat": {"url": with_secrets(f"127.0.0.1:{closed_port}", "heartbeat")},
            "overrides": [
                {"alert": "LaravelQueueFailuresHigh", "threshold": 1},
                *({"alert": name, "for": 0} for name in sorted(EXPECTED_ALERTS)),
            ],
        }

    def notifications(self):
        """What each was told. Its own key, path and login are the only secrets that it may be sent."""
        return {
            "pagerduty": json.dumps([body | {"routing_key": ""} for body in self.pagerduty.bodies]),
            "webhook": json.dumps(self.webhook.bodies),
            "alertmanager": json.dumps(self.alertmanager.bodies),
            "chat": json.dumps(self.chat.bodies),
            "mail": "\n".join(
                f"{m['Subject']}\n{m.get_body(('plain', 'html')).get_content()}"
                for m in self.mailbox.messages
            ),
            "refusing": json.dumps([request.body for request in self.failing.requests]),
        }


@pytest.fixture
def receivers(cleanup):
    kinds = (PagerDuty, Webhook, HttpStandIn, HttpStandIn, Mailbox, HttpStandIn)
    receivers = Receivers(*(cleanup.enter_context(kind()) for kind in kinds))
    receivers.pagerduty.routing_key = secret("routingkey")
    receivers.failing.answer = (500, {"Location": f"/{secret('redirect')}"})
    return receivers


def deploy(folder, redis, database):
    site = DeployedApp(folder, redis, database)
    site.set_env(
        APP_KEY=secret("appkey"),
        STRIPE_SECRET=secret("unusedvariable"),
        REDIS_USERNAME="default",
        REDIS_PASSWORD=redis.password,
        DB_CONNECTION=database.dialect,
        DB_PORT=database.server.port,
        DB_USERNAME=databases.USERNAME,
        DB_PASSWORD=databases.PASSWORD,
        CACHE_STORE="redis",
        QUEUE_RETRY_AFTER=2,
    )
    return site


def unreachable_application(redis, database, closed_port, password_file):
    password_file.write_text(f"{secret('wrongredis')}\n")
    wrong_database = database.url_for(databases.USERNAME, secret("wrongdatabase"))
    sqs = {
        "url": f"http://127.0.0.1:{closed_port}/123456789012",
        "endpoint": f"http://127.0.0.1:{closed_port}",
    }
    sqs |= {key: secret(f"aws{key}") for key in ("key", "secret", "token")}
    return {
        "connections": {
            "redis": {
                "driver": "redis",
                "prefix": "",
                "url": f"redis://:${{file:{password_file}}}@{redis.address}/3",
            },
            "lone-word": {
                "driver": "redis",
                "prefix": "",
                "url": f"redis://{secret('loneword')}@127.0.0.1:{closed_port}/4",
            },
            "database": {"driver": "database", "url": wrong_database},
            "sqs": {"driver": "sqs", "region": "us-east-1", **sqs},
        },
        "failed_jobs": {"url": f"mysql://127.0.0.1:{closed_port}/x?user=ops&password={secret('option')}"},
        "horizon": {"url": f"redis://ops:{secret('horizon')}@127.0.0.1:{closed_port}/0"},
    }


def store_secrets(app):
    def dispatch(job_class, **properties):
        app.artisan("lab:locking", job_class, stdin=json.dumps({"data": secret("jobdata"), **properties}))

    app.artisan("lab:batch", f"Import {secret('batchname')}", stdin=json.dumps([{"sleep": 0}]))
    app.redis.client.delete(*app.redis.client.keys("*queues:default*"))
    app.database.execute("UPDATE job_batches SET created_at = created_at - 86400")
    dispatch("SecretiveJob", shownAs=f"Bill {secret('displayname')}", error=secret("exception"), tries=1)
    dispatch("SecretiveJob", shownAs=secret("bareword"), failsWith=secret("manualfailure"))
    dispatch("SecretiveJob", shownAs=f"App\\Jobs\\Bill:{secret('suffix')}", sleep=4, timeout=6, tries=1)
    dispatch("SecretiveJob", shownAs=secret("waitingname"), queue="unserved")
    dispatch("UniqueJob", uniqueId=secret("lockidunique"), queue="unserved")
    dispatch("OverlapJob", key=secret("lockidoverlap"), kills=1, tries=3, queue="locking")
    app.redis.client.rpush(
        app.redis.client.keys("*queues:unserved")[0], f"not JSON {secret('brokenpayload')}"
    )


def pages(daemons, moment):
    return {
        name: text
        for number, daemon in enumerate(daemons)
        for name, text in pages_of(daemon, f" {number} {moment}").items()
    }


def test_an_incident_is_told_without_its_secrets(
    start_redis,
    create_database,
    create_app,
    receivers,
    closed_port,
    cleanup,
    new_folder,
    tmp_path,
):
    redis, database = start_redis(password=secret("redis")), create_database("pgsql")
    site, certificates = deploy(tmp_path / "site", redis, database), create_certificates(new_folder("tls"))
    config = tmp_path / "queues.yaml"
    settings = {
        "interval": 0.5,
        "web": {
            "tls_server_config": tls_section(certificates),
            "basic_auth_users": {"ops": secret("webpassword")},
            "bearer_token": secret("webtoken"),
        },
        "applications": {
            "shop": {
                "path": str(site.current),
                "connections": {"redis": {"worker_timeout": 1}},
                "batches": {"url": database.url},
            },
            "unreachable": unreachable_application(redis, database, closed_port, tmp_path / "password"),
        },
        "alerts": receivers.section(closed_port),
    }
    config.write_text(yaml.safe_dump(settings))
    env = {"PAGERDUTY_KEY": secret("routingkey"), "LQE_CA_FILE": certificates.ca_file}
    client = {"ca_certs": certificates.ca_file, "headers": bearer(secret("webtoken"))}
    daemons = text_daemon, json_daemon = [
        cleanup.enter_context(
            SecuredDaemon(
                new_folder(form),
                *("--config", config, "--log-format", form, "--log-level", "debug"),
                env=env,
                client=client,
            )
        )
        for form in ("text", "json")
    ]
    for daemon in daemons:
        daemon.wait_for_value("source_up", 1, application="shop", source="failed_jobs")
    autoload = CHECKOUT / "tests/support/laravel/secretive_jobs.php"
    app = create_app(
        redis=redis,
        database=database,
        retry_after=2,
        env={"CACHE_STORE": "redis", "LARAVEL_AUTOLOAD": autoload},
    )

    store_secrets(app)
    app.start_workers(2)
    app.start_worker(queue="locking")
    app.wait_for_events("end", outcome="kill")
    for daemon in daemons:
        daemon.wait_for_value("jobs", 3, queue="unserved", state="ready")
    outputs = pages(daemons, "while jobs run")
    redis.client.delete(*redis.client.keys("*queues:unserved*"))  # While jobs wait, no batch is stuck.
    app.start_worker(queue="locking")
    for daemon in daemons:
        daemon.wait_for(lambda d=daemon: {each["name"] for each in d.status()["problems"]} >= EXPECTED_ALERTS)
        daemon.wait_for(lambda d=daemon: "refusing" in d.log and "Lease breached" in d.log)
        assert daemon.get("/", headers=basic(f"ops:{secret('wronglogin')}")).status == 401
    wait_for(
        lambda: all(
            "breach" in told.lower() for name, told in receivers.notifications().items() if name != "refusing"
        )
    )
    remote = f"https://ops:{secret('webpassword')}@{text_daemon.address}"
    outputs |= pages(daemons, "after the breach") | run_commands(
        {
            "status": ("status", "--config", config),
            "status as JSON": ("status", "--config", config, "--format", "json"),
            "status --url": ("status", "--url", remote),
            "status --url as JSON": ("status", "--url", remote, "--format", "json"),
            "status refused": ("status", "--url", text_daemon.url, "--bearer-token", secret("wrongtoken")),
            "check-config": ("check-config", config),
            "check-config of flags": ("check-config", *app.source_flags),
            "grants": ("grants", "--config", config),
            **{
                f"audit {form}": ("audit", site.current, "--format", form)
                for form in ("text", "json", "sarif", "github")
            },
            "rules": ("rules", "--config", config),
            "test-alert": ("test-alert", "--config", config),
        },
        env,
    )

    redis.kill()
    config.write_text(config.read_text().replace("url: redis://ops:", "url: redis//ops:"))
    for daemon in daemons:
        daemon.wait_for_value("source_up", 0, application="shop", source="queues", connection="redis")
        assert not daemon.reload()
        daemon.wait_for_value("config_last_reload_successful", 0)
    outputs |= pages(daemons, "in the outage")
    assert [daemon.terminate() for daemon in daemons] == [0, 0]
    outputs |= {"text log": text_daemon.log, "JSON log": json_daemon.log, **receivers.notifications()}
    outputs["state"] = "".join(map(state_of, daemons))

    stored = json.dumps([list(row) for row in database.execute("SELECT payload, exception FROM failed_jobs")])
    assert all(secret(place) in stored for place in ("jobdata", "displayname", "exception", "manualfailure"))
    assert "Lease" in outputs["status --url"]
    assert "FAILED" in outputs["test-alert"]
    breaches = [entry for entry in map(json.loads, json_daemon.log.splitlines()) if "uuid" in entry]
    assert ("App\\Jobs\\SecretiveJob", 1, 6) in {
        (e["job_class"], e["attempt"], e["timeout"]) for e in breaches
    }
    # The one exception: the command that deletes an orphaned lock has its key.
    outputs["status"], deletions = re.subn(r"(?m)^ +redis-cli .*plantedlockid.*$", "", outputs["status"])
    assert deletions
    assert leaks(outputs, [certificates.key_file]) == {}
