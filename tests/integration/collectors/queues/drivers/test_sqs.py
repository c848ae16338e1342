"""The SQS driver against moto's server."""

import http.server
import json
import sys
import threading
import uuid

import botocore.client
import botocore.httpsession
import pytest
import yaml

from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.collectors.queues.drivers.registry import open_store
from laravel_queue_exporter.collectors.queues.drivers.sqs import endpoint_of
from laravel_queue_exporter.laravel.sqs_names import queue_url
from laravel_queue_exporter.model.addresses import SqsAddress
from laravel_queue_exporter.model.errors import SettingsError, SourceError
from laravel_queue_exporter.model.readings import Pace, QueueKey
from laravel_queue_exporter.model.settings import Connection
from laravel_queue_exporter.settings.flags import Given
from laravel_queue_exporter.settings.resolve import resolve
from tests.support.laravel.app_folders import make_app, with_additions
from tests.support.product.cli import run_cli
from tests.support.servers.sqs import KEY, SECRET, TOKEN, SqsServer, isolate_from_aws

PACE = Pace(interval=5, shortest_lease=30)


@pytest.fixture(scope="module")
def sqs():
    with pytest.MonkeyPatch.context() as monkeypatch:
        isolate_from_aws(monkeypatch)
        with SqsServer() as server:
            yield server


@pytest.fixture
def suffix():
    """Keeps each test's queues apart on the one server."""
    return f"-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def open_driver(sqs, suffix, cleanup):
    """`open_driver("mail")` gives a driver, and a function that counts the listed queues and `default`."""

    def create(*listed, **address):
        connection = Connection(name="sqs", address=sqs.address_with(suffix=suffix, **address), queues=listed)
        store = open_store(connection, ())
        cleanup.callback(store.close)
        store.count_period(PACE)
        return store, lambda *more: store.count([QueueKey("", name) for name in ("default", *listed, *more)])

    return create


@pytest.fixture
def calls(sqs, monkeypatch):
    """The operation and queue of each call that the driver makes. They still reach the server."""
    made, send = [], botocore.client.BaseClient._make_api_call  # noqa: SLF001 - the one way out of boto3

    def record(client, operation, arguments):
        if client is not sqs.client:
            made.append((operation, arguments["QueueUrl"].rpartition("/")[2].rpartition("-")[0]))
        return send(client, operation, arguments)

    monkeypatch.setattr(botocore.client.BaseClient, "_make_api_call", record)
    return made


def readable(counts):
    return {queue.name: count for queue, count in counts.queues.items() if count}


@pytest.mark.parametrize(
    ("name", "suffix", "expected"),
    [
        ("mail", "", "http://127.0.0.1/1/mail"),
        ("mail", "-prod", "http://127.0.0.1/1/mail-prod"),
        ("mail-prod", "-prod", "http://127.0.0.1/1/mail-prod"),
        ("mail.fifo", "-prod", "http://127.0.0.1/1/mail-prod.fifo"),
        ("mail-prod.fifo", "-prod", "http://127.0.0.1/1/mail-prod.fifo"),
        ("http://127.0.0.1/2/mail", "-prod", "http://127.0.0.1/2/mail"),
    ],
)
def test_a_url_is_built_as_laravel_builds_it(name, suffix, expected):
    assert queue_url(SqsAddress(prefix="http://127.0.0.1/1/", suffix=suffix), name) == expected


def test_it_counts_named_queues_and_only_asks_for_their_attributes(sqs, suffix, open_driver, calls):
    url = sqs.create_queue(f"mail{suffix}", 3, VisibilityTimeout="120")
    sqs.client.send_message(QueueUrl=url, MessageBody="{}", DelaySeconds=900)
    sqs.client.receive_message(QueueUrl=url)
    sqs.create_queue(f"orders{suffix}.fifo", FifoQueue="true")
    sqs.create_queue(f"strangers{suffix}", 1)
    _, count = open_driver("mail", "orders.fifo")

    counts = count(url)

    figures = {
        name: (c.ready, c.delayed, c.reserved, c.lease_seconds) for name, c in readable(counts).items()
    }
    assert figures == {"mail": (2, 1, 1, 120), "orders.fifo": (0, 0, 0, 30)}
    assert counts.unseen == ()
    assert sorted(calls) == [("GetQueueAttributes", name) for name in ("default", "mail", "orders")]


def test_a_missing_queue_is_named_and_not_asked_for_at_every_poll(sqs, suffix, open_driver, calls):
    sqs.create_queue(f"mail{suffix}")
    _, count = open_driver("mail", "typo")

    count()
    counts = count()

    assert set(readable(counts)) == {"mail"}
    assert [(u.what, u.why) for u in counts.unseen] == [
        ("The SQS queue typo is not monitored", f"it does not exist ({sqs.prefix}/typo{suffix})")
    ]
    assert [name for _, name in calls].count("typo") == 1


def test_the_source_is_down_while_no_listed_queue_exists(sqs, suffix, open_driver):
    _, count = open_driver("default")
    with pytest.raises(SourceError, match="queue default: it does not exist"):
        count()

    sqs.create_queue(f"default{suffix}")

    assert set(readable(count())) == {"default"}


def test_with_nothing_to_read_it_asks_for_names(open_driver):
    _, count = open_driver()

    assert [unseen.why for unseen in count().unseen] == ["Set `queues` in the config file."]


def test_drained_queues_are_read_less_often_and_unattended_work_more(sqs, suffix, open_driver, calls):
    url = sqs.create_queue(f"default{suffix}")
    store, count = open_driver()
    count()
    assert (store.count_period(PACE), len(calls)) == (15, 1)

    sqs.client.send_message(QueueUrl=url, MessageBody="{}")
    count()

    assert 4 <= store.count_period(PACE) <= 5
    assert len(calls) == 1 + 3


def test_a_frozen_server_is_given_up_on_and_read_again(sqs, suffix, open_driver):
    sqs.create_queue(f"default{suffix}", 1)
    _, count = open_driver()
    with sqs.frozen(), pytest.raises(SourceError, match=r"^no answer within 3s$"):
        count()

    assert readable(count())["default"].ready == 1


def test_errors_name_the_cause_and_no_secret(open_driver, closed_port):
    for address, message in [
        ({"endpoint": f"http://user:{SECRET}@127.0.0.1:{closed_port}"}, "could not connect"),
        ({"key": None, "secret": None}, "no AWS credentials"),
        ({"token": f"{TOKEN}\nmore"}, "the AWS client failed"),
    ]:
        with pytest.raises(SourceError, match=message) as raised:
            open_driver(**address)[1]()
        assert not any(secret in str(raised.value) for secret in (KEY, SECRET, TOKEN))


@pytest.mark.parametrize(
    ("library", "url", "extra"),
    [("boto3", "http://127.0.0.1/1", "sqs"), ("greenstalk", "beanstalkd://127.0.0.1", "beanstalkd")],
)
def test_a_missing_extra_gives_the_install_command(monkeypatch, tmp_path, library, url, extra):
    monkeypatch.setitem(sys.modules, library, None)
    config, connections = tmp_path / "config.yaml", {"jobs": {"driver": extra, "url": url}}
    config.write_text(yaml.safe_dump({"applications": {"shop": {"connections": connections}}}))

    with pytest.raises(SettingsError, match=rf"pip install '\.\[{extra}\]'"):
        resolve({"config": Given(str(config), "--config")}, {}, VOCABULARY)


def test_the_daemon_shows_the_margin_and_tells_a_stall_from_work(sqs, suffix, start_daemon, tmp_path):
    busy = sqs.create_queue(f"busy{suffix}", 3, VisibilityTimeout="600")
    sqs.client.receive_message(QueueUrl=busy)
    sqs.create_queue(f"stuck{suffix}", 2)
    connection = {
        "driver": "sqs", "url": sqs.prefix, "suffix": suffix, "endpoint": sqs.endpoint, "region": "us-east-1",
        "key": KEY, "secret": SECRET, "worker_timeout": 60, "queues": ["busy", "stuck"],
    }  # fmt: skip
    config = tmp_path / "config.yaml"
    config.write_text(yaml.safe_dump({"applications": {"shop": {"connections": {"sqs": connection}}}}))
    daemon = start_daemon("--config", config, "--interval", "1")

    metrics = daemon.wait_for_metrics(lambda m: m.total("stalled_seconds", queue="stuck") > 1)

    assert metrics.value("stalled_seconds", queue="busy") == 0
    assert metrics.value("timeout_margin_seconds", queue="busy") == 540
    assert metrics.value("timeout_margin_seconds", queue="stuck") == -30
    assert not metrics.find("wait_seconds")
    assert not metrics.find("jobs", queue="default")
    assert SECRET not in daemon.log + str(daemon.status())


class ContainerCredentials(http.server.BaseHTTPRequestHandler):
    """Answers as the ECS agent does."""

    def do_GET(self):
        login = {"AccessKeyId": "role-key", "SecretAccessKey": SECRET, "Token": TOKEN}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(login | {"Expiration": "2999-01-01T00:00:00Z"}).encode())


@pytest.mark.parametrize(
    ("credentials", "signed_by"),
    [
        ("'ecs'", "role-key"),
        ("['provider' => 'ecs']", "role-key"),
        ("'instance'", "host-key"),  # The metadata service is turned off, so the rest of the chain applies.
        ("null", "app-key"),
    ],
)
def test_a_named_provider_wins_over_every_key(
    sqs, suffix, cleanup, monkeypatch, tmp_path, credentials, signed_by
):
    agent = cleanup.enter_context(http.server.HTTPServer(("127.0.0.1", 0), ContainerCredentials))
    threading.Thread(target=agent.serve_forever, args=(0.01,)).start()
    cleanup.callback(agent.shutdown)
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"http://127.0.0.1:{agent.server_port}/role")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "host-key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    sqs.create_queue(f"default{suffix}", 1)
    env = {"QUEUE_CONNECTION": "sqs", "SQS_PREFIX": sqs.prefix, "SQS_SUFFIX": suffix}
    env |= {"AWS_ACCESS_KEY_ID": "app-key", "AWS_SECRET_ACCESS_KEY": SECRET}
    files = with_additions("config/queue.php", {"'driver' => 'sqs',": f"'credentials' => {credentials},"})
    settings = resolve({"app": Given(str(make_app(tmp_path, env=env, files=files)), "--app")}, {}, VOCABULARY)
    store = open_store(settings.applications[0].connections[0], ())
    cleanup.callback(store.close)
    signatures, send = set(), botocore.httpsession.URLLib3Session.send

    def record(session, request):
        if request.url.startswith(sqs.endpoint):
            signatures.add(request.headers["Authorization"].decode().split("=")[1].partition("/")[0])
        return send(session, request)

    monkeypatch.setattr(botocore.httpsession.URLLib3Session, "send", record)

    assert readable(store.count([QueueKey("", "default")]))["default"].ready == 1
    assert signatures == {signed_by}


def test_queues_that_are_named_by_their_urls_need_no_prefix(sqs, suffix, tmp_path):
    own, workers = (sqs.create_queue(f"{name}{suffix}", jobs) for name, jobs in (("own", 1), ("other", 2)))
    env = {"QUEUE_CONNECTION": "sqs", "SQS_QUEUE": own, "SQS_PREFIX": "", "QUEUE_FAILED_DRIVER": "null"}
    env |= {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "CACHE_STORE": "file"}
    make_app(tmp_path, env=env, files={"Procfile": f"worker: php artisan queue:work --queue={workers}\n"})

    status = json.loads(run_cli("status", "--app", tmp_path, "--format", "json").stdout)

    assert {queue["queue"]: queue["ready"] for queue in status["queues"]} == {own: 1, workers: 2}
    assert f":123456789012:other{suffix}" in run_cli("grants", "--app", tmp_path).stdout


def test_a_queue_in_another_region_is_read_from_its_own_host():
    near, far = (f"https://sqs.{region}.amazonaws.com" for region in ("eu-west-1", "us-east-2"))
    address = SqsAddress(prefix=f"{near}/123456789012", region="eu-west-1")
    proxied = SqsAddress(prefix=address.prefix, region="eu-west-1", endpoint="http://127.0.0.1:1")

    assert endpoint_of(address, f"{near}/210987654321/mail") == (near, "eu-west-1")
    assert endpoint_of(address, f"{far}/123456789012/mail") == (far, "us-east-2")
    assert endpoint_of(proxied, f"{far}/123456789012/mail") == ("http://127.0.0.1:1", "eu-west-1")
