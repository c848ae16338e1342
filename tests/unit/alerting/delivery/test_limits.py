"""Messages fit their services. Each service is a stand-in on loopback."""

import html
import re

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack
from apprise.plugins.telegram import NotifyTelegram

from laravel_queue_exporter.alerting.delivery.senders import send
from laravel_queue_exporter.alerting.rules.backlog import STALLED
from laravel_queue_exporter.model.notifications import Notification, TrackedAlert
from laravel_queue_exporter.model.receivers import Receiver
from laravel_queue_exporter.model.snapshot import Problem
from tests.support.alerts.receivers import HttpStandIn, PagerDuty

# Each has its URL, its documented limit, and the text of a request that the limit applies to.
SERVICES = {
    "discord": (f"discord://{'1' * 18}/{'t' * 64}", 2000, lambda body: body["content"]),
    "slack": (
        "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ?blocks=yes",
        3000,
        lambda body: body["attachments"][0]["blocks"][1]["text"]["text"],
    ),
    "mattermost": ("mmost://{address}/token", 4000, lambda body: body["text"]),
    "telegram": (
        f"tgram://123456789:{'t' * 35}/100",
        4096,
        lambda body: html.unescape(re.sub("<[^>]*>", "", body["text"])),
    ),
}


def stalls(*queues):
    def stall(queue):
        labels = {"application": "shop", "connection": "redis", "queue": queue}
        problem = Problem(
            name=STALLED.name,
            severity="critical",
            labels=labels,
            summary=STALLED.summary.format(value="5m 01s", **labels),
            fix=STALLED.fix,
            since=1,
            runbook_url=f"http://monitor/runbooks/{STALLED.name}.md",
        )
        return TrackedAlert(problem=problem, fired=True)

    return Notification(at=1, labels={}, alerts=tuple(map(stall, queues)))


@pytest.fixture
def sent_to(monkeypatch):
    def sent_to(service, notification):
        url, _, text_of = SERVICES[service]
        with HttpStandIn() as server:
            monkeypatch.setattr(NotifyDiscord, "notify_url", server.url)
            monkeypatch.setattr(NotifySlack, "webhook_url", server.url)
            monkeypatch.setattr(NotifyTelegram, "notify_url", server.url)
            receiver = Receiver(name="r", type="apprise", url=url.format(address=server.address))
            send(receiver, notification, "http://monitor")
        (body,) = server.bodies
        return text_of(body)

    return sent_to


def test_five_stalls_in_discord_name_every_queue_and_keep_the_fix_and_the_links(sent_to):
    text = sent_to("discord", stalls(*(f"queue-{number}" for number in range(5))))

    assert len(text) <= 2000
    assert all(f"shop/redis/queue-{number}" in text for number in range(5))
    assert all(part in text for part in (STALLED.fix, "Runbook: http", "Status: http://monitor/"))


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.parametrize("name", ["q" * 500, "<&@😀" * 900], ids=["long names", "names that grow"])
def test_a_message_fits_its_service(sent_to, service, name):
    text = sent_to(service, stalls(*(f"{number}{name}" for number in range(20))))

    assert 500 < len(text) <= SERVICES[service][1]
    assert "waiting" in text


def test_an_event_fits_pagerduty_whatever_the_names():
    notification = stalls(*(f"{number}{'😀' * 200_000}" for number in range(2)))

    with PagerDuty() as pagerduty:
        receiver = Receiver(name="r", type="pagerduty", url=pagerduty.url, token=pagerduty.routing_key)
        send(receiver, notification, "http://monitor")

    assert len(pagerduty.incidents) == 1
