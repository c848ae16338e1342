"""What the `alerts` section means, and the exact words for each mistake in it."""

import sys
from pathlib import Path

import pytest

from laravel_queue_exporter.cli.options import alert_settings_of
from laravel_queue_exporter.model.alert_rules import Override, Silence
from laravel_queue_exporter.model.errors import SettingsError

WHOLE = """
external_url: https://queues.example.com/
alerts:
  overrides:
    - {alert: LaravelQueueStalled, match: {queue: reports}, threshold: 1800, for: 0s}
    - {alert: LaravelQueueRedisMemoryHigh, threshold: 80%}
    - {alert: LaravelQueueWaitHigh, threshold: 1h, enabled: false}
  silences:
    - {match: {queue: imports}, until: 2027-03-01T06:00:00Z, reason: migration}
  receivers:
    - {type: pagerduty, routing_key: "${PAGERDUTY_KEY}"}
    - {type: alertmanager, urls: ["http://ops:zq@127.0.0.1:9093", "http://127.0.0.1:9094"]}
    - {type: webhook, url: "http://127.0.0.1:8080/zq", bearer_token: zq, match: {application: shop}}
    - {type: apprise, name: chat, urls: ["slack://Tzq/Bzq/zq"], severities: [warning]}
  heartbeat: {url: "https://zq.example.com/zq"}
"""


def load(text, **options):
    Path("q.yaml").write_text(text)
    return alert_settings_of("q.yaml", **options)


def mistakes(text):
    with pytest.raises(SettingsError) as error:
        load(text)
    return str(error.value)


def test_a_file_with_only_alerts(monkeypatch):
    monkeypatch.setenv("PAGERDUTY_KEY", "zq\n")
    settings = load(WHOLE)
    assert settings.alert_rules.overrides == (
        Override(alert="LaravelQueueStalled", match={"queue": "reports"}, threshold=1800, hold=0),
        Override(alert="LaravelQueueRedisMemoryHigh", threshold=0.8),
        Override(alert="LaravelQueueWaitHigh", threshold=3600, enabled=False),
    )
    silence = Silence(match={"queue": "imports"}, until=1803880800, reason="migration")
    assert settings.alert_rules.silences == (silence,)
    names = [receiver.name for receiver in settings.receivers]
    assert names == ["pagerduty", "alertmanager", "alertmanager-2", "webhook", "chat"]
    pagerduty = settings.receivers[0]
    assert (pagerduty.token, pagerduty.severities, pagerduty.group_by) == ("zq", ("critical",), None)
    assert settings.external_url == "https://queues.example.com"
    assert "zq" not in repr(settings)


def test_rules_can_be_read_without_any_secret():
    text = WHOLE + 'applications: {shop: {connections: {redis: {driver: redis, url: "${UNSET}"}}}}'
    assert len(load(text, receivers=False).alert_rules.overrides) == 3


def test_a_list_whose_entries_are_commented_out_is_empty():
    assert load("alerts:\n  silences:\n  # - {}\n").alert_rules.silences == ()


STALLED = "alert: LaravelQueueStalled"
UNTIL = "until: 2027-03-01T06:00:00Z, reason: r"
HOOK = "type: webhook, url: 'http://h/'"


@pytest.mark.parametrize(
    ("key", "entry", "expected"),
    [
        (
            "overrides",
            "alert: Stalled, for: 1m",
            ".alert: no alert has this name; did you mean LaravelQueueStalled?",
        ),
        ("overrides", "for: 1m", ".alert: is missing"),
        ("overrides", STALLED, ": changes nothing; give threshold, for or enabled"),
        ("overrides", f"{STALLED}, treshold: 1", ".treshold: unknown key; did you mean threshold?"),
        ("overrides", f"{STALLED}, for: -1", ".for: must be from 0 to a year"),
        ("overrides", f"{STALLED}, enabled: nope", ".enabled: must be true or false"),
        ("overrides", f"{STALLED}, for: 1, match: mail", ".match: must be a mapping of keys to values"),
        (
            "overrides",
            f"{STALLED}, for: 1, match: {{job_class: A}}",
            (
                ".match.job_class: is not a label of LaravelQueueStalled; "
                "the labels are application, connection, queue"
            ),
        ),
        (
            "overrides",
            f"{STALLED}, for: 1, match: {{queue: [a, b]}}",
            ".match.queue: must be a single value, not a list or a mapping",
        ),
        (
            "overrides",
            "alert: LaravelQueueRedisMemoryHigh, threshold: 90",
            ".threshold: must be a share from 0 to 1, such as 0.8 or 80%",
        ),
        (
            "overrides",
            "alert: LaravelQueueFailuresHigh, threshold: 5m",
            ".threshold: must be a number, 0 or more",
        ),
        (
            "overrides",
            "alert: LaravelQueueExporterDown, threshold: 1",
            ".threshold: this alert has no threshold",
        ),
        ("silences", f"match: {{}}, {UNTIL}", ".match: must have at least one label"),
        (
            "silences",
            f"match: {{queu: a}}, {UNTIL}",
            ".match.queu: is not a label of an alert; did you mean queue?",
        ),
        (
            "silences",
            f"match: {{severity: page}}, {UNTIL}",
            ".match.severity: must be one of critical, warning, info",
        ),
        ("silences", "match: {queue: a}, until: 2027-03-01T06:00:00Z", ".reason: is missing"),
        (
            "silences",
            "match: {queue: a}, until: 2027-03-01 06:00, reason: r",
            ".until: must be a time with its zone, such as 2027-03-01T06:00:00Z",
        ),
        ("receivers", "type: slack, url: secret", ".type: must be apprise, which reaches chat and mail"),
        ("receivers", "type: pagerduty", ".routing_key: is missing"),
        ("receivers", "type: pagerduty, routing_key: ''", ".routing_key: must not be empty"),
        ("receivers", "type: pagerduty, routing_key: '${KEY}'", ".routing_key: the variable KEY is not set"),
        ("receivers", "type: webhook, url: h/secret", ".url: must start with http:// or https://"),
        ("receivers", "type: webhook, url: 'http:///secret'", ".url: has no host"),
        ("receivers", "type: alertmanager, url: 'http://h'", ".url: unknown key; did you mean urls?"),
        ("receivers", "type: alertmanager, urls: []", ".urls: must not be empty"),
        ("receivers", f"{HOOK}, routing_key: secret", ".routing_key: applies only to the type pagerduty"),
        (
            "receivers",
            f"{HOOK}, severities: info",
            ".severities: must be a list, such as [critical, warning]",
        ),
        (
            "receivers",
            f"{HOOK}, group_by: queue",
            ".group_by: must be a list, such as [alertname, application]",
        ),
        (
            "receivers",
            "type: apprise, urls: secret",
            '.urls: must be a list, such as ["https://example.com"]',
        ),
        ("receivers", f"{HOOK}, severities: []", ".severities: must not be empty"),
        (
            "receivers",
            "type: apprise, urls: ['slak://secret']",
            ".urls[0]: is not a URL that apprise accepts, such as slack://... or mailtos://...",
        ),
    ],
)
def test_mistake_in_an_entry(key, entry, expected, caplog):
    assert mistakes(f"alerts:\n  {key}:\n    - {{{entry}}}") == f"q.yaml:3: alerts.{key}[0]{expected}"
    assert "secret" not in caplog.text


def test_mistakes_around_the_entries():
    text = f"""external_url: https://ops:secret@monitor
alerts:
  overrides: {{{STALLED}}}
  heartbeat: {{url: 'http://h', interval: 0}}
  receivers:
    - {{{HOOK}, name: a, group_by: [env]}}
    - {{{HOOK}, name: a}}
"""
    assert [line.split(": ")[:2] for line in mistakes(text).splitlines()] == [
        ["q.yaml:1", "external_url"],
        ["q.yaml:3", "alerts.overrides"],
        ["q.yaml:4", "alerts.heartbeat.interval"],
        ["q.yaml:6", "alerts.receivers[0].group_by[0]"],
        ["q.yaml:7", "alerts.receivers[1].name"],
    ]


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "pip install '.[notify]'" in mistakes("alerts: {receivers: [{type: apprise, urls: ['a://b']}]}")
