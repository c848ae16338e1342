"""Each receiver's message, against its stand-in."""

import json
import ssl
import time
from dataclasses import replace

import pytest
from apprise.plugins.slack import NotifySlack

from laravel_queue_exporter.alerting.delivery.http import DeliveryError
from laravel_queue_exporter.alerting.delivery.senders import send
from laravel_queue_exporter.model.notifications import Notification, TrackedAlert, fingerprint
from laravel_queue_exporter.model.receivers import Receiver
from laravel_queue_exporter.model.snapshot import Problem
from tests.support.alerts.receivers import HttpStandIn, Mailbox, PagerDuty, Slack, Webhook
from tests.support.servers.alertmanager import AlertmanagerServer
from tests.support.servers.certificates import create_certificates

NAME = 'App\\new"<!channel> @everyone {{ $x }}<b>é\r\nBcc: other@example.com =?utf-8?q?=0A?='
RUNBOOK = "http://monitor/runbooks/A.md"


def alert(name=NAME):
    labels = {"application": "shop", "queue": name}
    texts = {"summary": f"{name} is stalled.", "fix": "Start a worker.", "runbook_url": RUNBOOK}
    problem = Problem(name="A", severity="critical", labels=labels, since=time.time() - 5, **texts)
    return TrackedAlert(problem=problem, fired=True)


def deliver(kind, url, *alerts, token=None):
    alerts = alerts or (alert(),)
    notification = Notification(at=time.time(), labels={"alertname": "A"}, alerts=alerts)
    send(Receiver(name="r", type=kind, url=url, token=token), notification, "http://monitor")


def ended(firing):
    return replace(firing, ended_at=time.time())


def test_the_fingerprint_never_changes_as_open_incidents_go_by_it():
    assert fingerprint({"queue": "é", "alertname": "A"}) == "bb827fa246a3f83c"


def test_pagerduty_gets_one_line_within_its_limits_and_then_a_resolve():
    with PagerDuty() as pagerduty:
        long = alert(NAME + "x" * 2000)
        deliver("pagerduty", pagerduty.url, long, token=pagerduty.routing_key)
        deliver("pagerduty", pagerduty.url, ended(long), token=pagerduty.routing_key)
    (incident,) = pagerduty.incidents
    assert incident["payload"]["summary"].isprintable()
    assert incident["payload"]["custom_details"]["queue"] == long.labels["queue"]
    assert [link["href"] for link in incident["links"]] == [RUNBOOK, "http://monitor/"]
    assert pagerduty.open == {}


def test_the_webhook_body_has_the_keys_that_a_real_alertmanager_sends():
    with Webhook() as theirs, Webhook() as ours, AlertmanagerServer(webhook=theirs) as alertmanager:
        firing = alert()
        deliver("alertmanager", alertmanager.url + "/api/v2/alerts", firing)
        deliver("webhook", ours.url, firing)
        (real,), (own,) = theirs.wait_for(lambda: theirs.bodies), ours.bodies
        assert own.keys() == real.keys()
        assert own["alerts"][0].keys() == real["alerts"][0].keys()
        assert own["alerts"][0]["labels"] == real["alerts"][0]["labels"] == firing.labels
        deliver("alertmanager", alertmanager.url, ended(firing))
        assert alertmanager.alerts() == []


def test_slack_is_given_no_mention_and_no_markup(monkeypatch):
    with Slack() as slack:
        monkeypatch.setattr(NotifySlack, "webhook_url", slack.url)
        deliver("apprise", "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ")
    text = json.dumps(slack.bodies)
    assert "&lt;!channel&gt;" in text
    assert "<" not in text
    assert "@everyone" not in text


def test_a_name_adds_no_header_and_no_html_to_a_mail():
    with Mailbox() as mailbox:
        deliver("apprise", mailbox.receiver["urls"][0])
    (message,) = mailbox.messages
    assert (mailbox.recipients, message["Bcc"]) == ([["ops@example.com"]], None)
    assert message["Subject"].startswith('[CRITICAL] A shop/App\\new"<!channel>')
    assert "\n" not in message["Subject"]
    texts = [part.get_content() for part in message.walk() if part.get_content_type() == "text/html"]
    assert not any("<b>" in text for text in texts)
    plain = message.get_body(("plain",)).get_content()
    assert all(part in plain for part in ("{{ $x }}", "é\\r\\nBcc", "Fix: Start a worker.", RUNBOOK))


def test_a_large_group_is_cut_short_in_a_mail():
    with Mailbox() as mailbox:
        deliver("apprise", mailbox.receiver["urls"][0], *(alert(f"q{number}") for number in range(40)))
    assert mailbox.messages[0]["Subject"] == "[CRITICAL] A shop/q0 and 39 more"
    assert "And 35 more." in mailbox.messages[0].get_body(("plain",)).get_content()


def test_logins():
    with Webhook() as webhook:
        deliver("webhook", webhook.url.replace("//", "//ops:p%40ss@"))
        deliver("webhook", webhook.url, token="abc")
    assert [each.headers["Authorization"] for each in webhook.requests] == [
        "Basic b3BzOnBAc3M=",
        "Bearer abc",
    ]


@pytest.mark.parametrize(
    ("answer", "final", "retry_after"),
    [
        ((400, {}), True, 0),
        ((404, {}), False, 0),
        ((302, {"Location": "/login"}), False, 0),
        ((429, {"Retry-After": "17"}), False, 17),
        ((503, {"Retry-After": "soon"}), False, 0),
        ((599, {}), False, 0),
    ],
)
def test_refusals(answer, final, retry_after):
    with Webhook() as webhook:
        webhook.answer = answer
        with pytest.raises(DeliveryError, match=f"it answered {answer[0]}") as caught:
            deliver("webhook", webhook.url)
    assert (caught.value.final, caught.value.retry_after, len(webhook.requests)) == (final, retry_after, 1)


def test_an_error_names_the_cause_and_not_the_url(closed_port):
    with pytest.raises(DeliveryError, match=r"^it cannot be reached: Connection refused$"):
        deliver("webhook", f"http://127.0.0.1:{closed_port}/secret")


def test_certificates_are_checked(tmp_path, monkeypatch):
    files = create_certificates(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(files.cert_file, files.key_file)
    with HttpStandIn(context) as server:
        with pytest.raises(DeliveryError, match="certificate is not trusted"):
            deliver("webhook", server.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(files.ca_file))
        deliver("webhook", server.url)
    assert len(server.bodies) == 1
