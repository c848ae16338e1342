"""Turns the `alerts` section into rules and receivers."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from itertools import count
from typing import get_args

from laravel_queue_exporter.model.alert_rules import AlertRules, Override, Silence
from laravel_queue_exporter.model.alert_terms import Vocabulary
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.receivers import DEFAULT_HEARTBEAT_SECONDS, Heartbeat, Receiver
from laravel_queue_exporter.model.settings import Origin
from laravel_queue_exporter.model.snapshot import Severity
from laravel_queue_exporter.settings.file import alert_values as values
from laravel_queue_exporter.settings.file.document import Node, Parser, Section
from laravel_queue_exporter.settings.file.receiver_reader import (
    check_without_type,
    parse_receiver_type,
    read_destinations,
    receiver_key_hint,
)
from laravel_queue_exporter.settings.values import did_you_mean, one_of, parse_name

_COMMON_LABELS = ("alertname", "severity")
_SEVERITIES: tuple[str, ...] = get_args(Severity)


class AlertsReader:
    """Reports each mistake to the document. The results are valid only if the document has none."""

    def __init__(self, section: Section, vocabulary: Vocabulary, user_labels: tuple[str, ...]) -> None:
        self.origins: list[Origin] = []
        self._document = section.document
        # An alert with no labels is about no application or server.
        self._vocabulary = {
            name: replace(terms, labels=(*terms.labels, *user_labels)) if terms.labels else terms
            for name, terms in vocabulary.items()
        }
        own_labels = (label for terms in self._vocabulary.values() for label in terms.labels)
        self._all_labels = tuple(dict.fromkeys((*_COMMON_LABELS, *own_labels)))
        self._names: Counter[str] = Counter()
        self._overrides = section.child("overrides")
        self._silences = section.child("silences")
        self._receivers = section.child("receivers")
        self._heartbeat = section.child("heartbeat")

    def rules(self) -> AlertRules:
        return AlertRules(
            overrides=tuple(filter(None, map(self._override, self._document.sections(self._overrides)))),
            silences=tuple(filter(None, map(self._silence, self._document.sections(self._silences)))),
        )

    def receivers(self) -> tuple[Receiver, ...]:
        sections = self._document.sections(self._receivers, partial(receiver_key_hint, self._document))
        return tuple(receiver for section in sections for receiver in self._receiver(section))

    def heartbeat(self) -> Heartbeat | None:
        section = self._document.section(self._heartbeat)
        section.require("url")
        url = section.read("url", values.parse_http_url, is_url=True)
        interval = section.read_or("interval", values.parse_period, DEFAULT_HEARTBEAT_SECONDS)
        if url is None:
            return None
        self._add_origin(section, f"{_masked(url)} every {interval:g}s")
        return Heartbeat(url=url, interval=interval)

    def _override(self, section: Section) -> Override | None:
        section.require("alert")
        name = section.read("alert", self._alert_name)
        match_node, threshold_node = section.child("match"), section.child("threshold")
        hold = section.read("for", values.parse_span)
        enabled = section.read_or("enabled", values.parse_boolean, default=True)
        if name is None:
            return None
        terms = self._vocabulary[name]
        match = self._match(match_node, terms.labels, name)
        threshold = self._document.value(threshold_node, partial(values.parse_threshold, unit=terms.unit))
        if section.node and section.node.entries.keys() <= {"alert", "match"}:
            section.refuse("changes nothing; give threshold, for or enabled")
        changes = [
            *([] if threshold is None else [f"threshold {threshold:g}"]),
            *([] if hold is None else [f"for {hold:g}s"]),
            *([] if enabled else ["off"]),
        ]
        self._add_origin(section, f"{name}{_selector(match)}: {', '.join(changes) or 'on'}")
        return Override(alert=name, match=match, threshold=threshold, hold=hold, enabled=enabled)

    def _silence(self, section: Section) -> Silence | None:
        section.require("match", "until", "reason")
        match_node = section.child("match")
        match = self._match_any_alert(match_node)
        if match_node and match_node.value == {}:
            section.refuse_key("match", "must have at least one label")
        until = section.read("until", values.parse_time)
        reason = section.read("reason", parse_name)
        if section.node is None or until is None or reason is None:
            return None
        ended = " (ended)" if until <= time.time() else ""
        self._add_origin(section, f"{_selector(match)} until {section.node['until'].text}{ended}: {reason}")
        return Silence(match=match, until=until, reason=reason)

    def _receiver(self, section: Section) -> Iterator[Receiver]:
        """One Receiver for each URL of the entry."""
        section.require("type")
        section.refuse_empty("severities")
        receiver_type = section.read("type", parse_receiver_type)
        name = section.read("name", parse_name)
        severities = section.read_list("severities", one_of(_SEVERITIES), example="[critical, warning]")
        match = self._match_any_alert(section.child("match"))
        if receiver_type is None:
            check_without_type(section, self._all_labels)
            return
        if name in self._names:
            section.refuse_key("name", "another receiver has this name")
        common = Receiver(
            name="", type=receiver_type, url="", severities=severities or _SEVERITIES, match=match
        )
        for destination in read_destinations(section, common, self._all_labels):
            receiver = replace(destination, name=self._free_name(name or receiver_type))
            routed = f"{', '.join(receiver.severities)} {_selector(match)}".rstrip()
            self._add_origin(section, f"{receiver.name}: {routed} to {_masked(receiver.url)}")
            yield receiver

    def _free_name(self, wanted: str) -> str:
        candidates = (
            f"{wanted}-{number}" if number > 1 else wanted for number in count(self._names[wanted] + 1)
        )
        name = next(name for name in candidates if name not in self._names)
        self._names.update({wanted, name})
        return name

    def _alert_name(self, text: str) -> str:
        if text in self._vocabulary:
            return text
        # The prefix that all names share would make every name look close.
        short = {name.lower().removeprefix("laravelqueue"): name for name in self._vocabulary}
        close = get_close_matches(text.lower().removeprefix("laravelqueue"), short, n=1)
        hint = f"did you mean {short[close[0]]}?" if close else f"the names are {', '.join(self._vocabulary)}"
        raise SettingsError(f"no alert has this name; {hint}")

    def _match_any_alert(self, node: Node | None) -> dict[str, str]:
        name = self._document.value(node.entries.get("alertname"), self._alert_name) if node else None
        if name:
            return self._match(node, (*_COMMON_LABELS, *self._vocabulary[name].labels), name)
        return self._match(node, self._all_labels, "an alert")

    def _match(self, node: Node | None, labels: Collection[str], owner: str) -> dict[str, str]:
        parsers: dict[str, Parser[str]] = {"alertname": self._alert_name, "severity": one_of(_SEVERITIES)}
        match = {}
        for label, entry in self._document.mapping(node).items():
            if label not in labels:
                hint = did_you_mean(label, labels) or f"; the labels are {', '.join(labels) or 'none'}"
                self._document.refuse(entry, f"is not a label of {owner}{hint}")
            elif text := self._document.value(entry, parsers.get(label, values.parse_label_value)):
                match[label] = text
        return match

    def _add_origin(self, section: Section, description: str) -> None:
        if node := section.node:
            self.origins.append(Origin(node.path, description, str(node.place)))


def _selector(match: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{label}={text}" for label, text in match.items()) + "}" if match else ""


def _masked(url: str) -> str:
    """Hides the host too: apprise puts tokens there, and some services give each webhook its own host."""
    return f"{url.partition('://')[0]}://***"
