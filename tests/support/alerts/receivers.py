"""Local stand-ins for the services that receive alerts. Each runs inside a `with` block.

A request that breaks the service's documented contract is answered with 400, and fails the test when
the block ends.
"""

import email
import email.policy
import json
import threading
import time
from dataclasses import dataclass
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.system.ports import ReservedPort
from tests.support.system.waiting import wait_for


@dataclass(frozen=True)
class Request:
    time: float
    path: str
    headers: dict
    body: object
    status: int


class HttpStandIn:
    """Accepts any request. `requests` has them all, and `bodies` those that were accepted."""

    path = "/hook"
    accepted_status = 200

    def __init__(self, tls_context=None):
        self._tls_context = tls_context
        self._port = ReservedPort()
        self.address = f"127.0.0.1:{self._port.number}"
        self.url = f"{'https' if tls_context else 'http'}://{self.address}{self.path}"
        self.requests, self.violations = [], []
        self.answer = None  # A (status, headers) for every request, in place of accepting it.
        self.next_answers = []  # The same, each for one request.
        self.answering = threading.Event()  # Clear it, and requests hang.
        self.answering.set()
        self.arrived = 0
        self._lock = threading.Lock()
        self._server = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.stop()
        self._port.close()
        assert not self.violations, self.violations

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port.number), _Handler)
        self._server.stand_in = self
        if self._tls_context:
            self._server.socket = self._tls_context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        """Refuse connections until `start`."""
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    @property
    def bodies(self):
        return [request.body for request in self.requests if request.status == self.accepted_status]

    def wait_for(self, condition, what=None, **options):
        return wait_for(condition, what, explain=lambda: f"{self.requests}\n{self.violations}", **options)

    def receive(self, path, headers, data):
        with self._lock:
            self.arrived += 1
        self.answering.wait()
        with self._lock:
            body = None
            try:
                body = json.loads(data) if data else None
                self.check(body, headers)
            except (AssertionError, ValueError, KeyError, TypeError) as error:
                self.violations.append(f"{error!r} in {data!r}")
                status, extra = 400, {}
            else:
                planned = self.next_answers.pop(0) if self.next_answers else self.answer
                status, extra = planned or (self.accepted_status, {})
            if status == self.accepted_status:
                self.accept(body)
            self.requests.append(Request(time.time(), path, headers, body, status))
            return status, extra

    def check(self, body, headers):
        """Raises if the request breaks the contract."""

    def accept(self, body):
        """Does what the service would."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers = self.server.stand_in.receive(self.path, dict(self.headers), data)
        try:
            self.send_response(status)
            for name, value in (headers | {"Content-Length": "2"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"ok")
        except ConnectionError:
            pass  # The sender was killed, or gave up.

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


class PagerDuty(HttpStandIn):
    """Events API v2. `incidents` has the trigger that opened each one, and `open` those not yet resolved."""

    path = "/v2/enqueue"
    accepted_status = 202
    routing_key = "5ecre7000000000000000000000000aa"

    def __init__(self):
        super().__init__()
        self.incidents = []
        self.open = {}

    @property
    def receiver(self):
        """Its entry in the daemon's config file."""
        return {"type": "pagerduty", "url": self.url, "routing_key": self.routing_key}

    @property
    def actions(self):
        return [body["event_action"] for body in self.bodies]

    def check(self, body, headers):
        assert headers["Content-Type"].startswith("application/json")
        assert int(headers["Content-Length"]) <= 512_000
        assert body["routing_key"] == self.routing_key
        assert body["event_action"] in {"trigger", "acknowledge", "resolve"}
        assert 0 < len(body["dedup_key"]) <= 255
        if body["event_action"] == "trigger":
            payload = body["payload"]
            assert 0 < len(payload["summary"]) <= 1024
            assert payload["source"]
            assert payload["severity"] in {"critical", "error", "warning", "info"}
            assert "timestamp" not in payload or datetime.fromisoformat(payload["timestamp"])
            assert all(link["href"].startswith("http") for link in body.get("links", ()))

    def accept(self, body):
        if body["event_action"] == "resolve":
            self.open.pop(body["dedup_key"], None)
        elif body["dedup_key"] not in self.open:
            self.open[body["dedup_key"]] = body
            self.incidents.append(body)


class Webhook(HttpStandIn):
    """Takes the body that Alertmanager's webhook receiver sends."""

    @property
    def receiver(self):
        return {"type": "webhook", "url": self.url}

    def check(self, body, headers):
        assert headers["Content-Type"].startswith("application/json")
        assert body["version"] == "4"
        assert all(isinstance(body[key], str) for key in ("groupKey", "receiver", "externalURL"))
        assert isinstance(body["truncatedAlerts"], int)
        statuses = {alert["status"] for alert in body["alerts"]}
        assert statuses in ({"firing"}, {"resolved"}, {"firing", "resolved"})
        assert body["status"] == ("firing" if "firing" in statuses else "resolved")
        for alert in body["alerts"]:
            texts = [*alert["labels"].values(), *alert["annotations"].values(), alert["generatorURL"]]
            assert all(isinstance(text, str) for text in texts)
            assert (body["groupLabels"] | body["commonLabels"]).items() <= alert["labels"].items()
            assert body["commonAnnotations"].items() <= alert["annotations"].items()
            assert alert["fingerprint"]
            starts, ends = map(datetime.fromisoformat, (alert["startsAt"], alert["endsAt"]))
            assert ends >= starts if alert["status"] == "resolved" else ends.year == 1


class Slack(HttpStandIn):
    """An incoming webhook."""

    path = "/services"

    def check(self, body, headers):
        assert headers["Content-Type"].startswith("application/json")
        assert body.get("text") or body.get("attachments") or body.get("blocks")


class Mailbox:
    """An SMTP server. `messages` has each mail, parsed, and `recipients` each envelope's."""

    def __init__(self):
        self._port = ReservedPort()
        self.messages, self.recipients = [], []
        self._controller = Controller(
            self, hostname="127.0.0.1", port=self._port.number, server_hostname="localhost", ready_timeout=30
        )
        url = f"mailto://127.0.0.1:{self._port.number}?from=queues@example.com&to=ops@example.com"
        self.receiver = {"type": "apprise", "urls": [url]}

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()
        self._port.close()

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802 - aiosmtpd's name
        self.recipients.append(envelope.rcpt_tos)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"
