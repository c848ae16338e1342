"""Turns the `alerts` section into rules and receivers."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from itertools import count
from typing import Any

from laravel_queue_exporter.model.alert_rules import AlertRules, Override, Silence
from laravel_queue_exporter.model.alert_terms import Vocabulary
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.receivers import Heartbeat, Receiver
from laravel_queue_exporter.model.settings import Origin
from laravel_queue_exporter.settings.file import alert_schema as schema
from laravel_queue_exporter.settings.file import alert_values as values
from laravel_queue_exporter.settings.file.document import Document
from laravel_queue_exporter.settings.file.tree import Node
from laravel_queue_exporter.settings.values import did_you_mean, one_of

_COMMON_LABELS = ("alertname", "severity")


class AlertsReader:
    """Leaves out whatever is wrong, once the document has been told of it."""

    def __init__(self, document: Document, vocabulary: Vocabulary) -> None:
        self.origins: list[Origin] = []
        self._document = document
        self._vocabulary = vocabulary
        own_labels = (label for terms in vocabulary.values() for label in terms.labels)
        self._all_labels = tuple(dict.fromkeys((*_COMMON_LABELS, *own_labels)))
        self._names: Counter[str] = Counter()
        node = document.root.entries.get("alerts")
        document.read(node, schema.AlertsSection)
        self._entries = node.entries if node else {}

    def rules(self) -> AlertRules:
        return AlertRules(
            overrides=tuple(filter(None, map(self._override, self._listed("overrides")))),
            silences=tuple(filter(None, map(self._silence, self._listed("silences")))),
        )

    def receivers(self) -> tuple[Receiver, ...]:
        return tuple(receiver for node in self._listed("receivers") for receiver in self._receivers(node))

    def heartbeat(self) -> Heartbeat | None:
        node = self._entries.get("heartbeat")
        if node is None or (section := self._document.read(node, schema.HeartbeatSection)) is None:
            return None
        self._note(node, f"{_masked(section.url)} every {section.interval:g}s")
        return Heartbeat(url=section.url, interval=section.interval)

    def _listed(self, key: str) -> list[Node]:
        node = self._entries.get(key)
        # With no value it is a list whose last entry was commented out.
        if node and node.value is not None and not isinstance(node.value, list):
            self._document.refuse(node, "must be a list, with a - before each entry")
        return node.items if node else []

    def _override(self, node: Node) -> Override | None:
        section = self._document.read(node, schema.OverrideSection)
        name = self._document.single(node.entries.get("alert"), self._alert_name)
        if name is None:
            return None
        terms = self._vocabulary[name]
        match = self._match(node.entries.get("match"), terms.labels, name)
        parse = partial(values.parse_threshold, unit=terms.unit)
        threshold = self._document.single(node.entries.get("threshold"), parse)
        if section is None:
            return None
        if node.entries.keys() <= {"alert", "match"}:
            self._document.refuse(node, "changes nothing; give threshold, for or enabled")
        given = dict(section)
        changes = [
            *([] if threshold is None else [f"threshold {threshold:g}"]),
            *([] if given["for"] is None else [f"for {given['for']:g}s"]),
            *([] if given["enabled"] else ["off"]),
        ]
        self._note(node, f"{name}{_selector(match)}: {', '.join(changes) or 'on'}")
        return Override(
            alert=name, match=match, threshold=threshold, hold=given["for"], enabled=given["enabled"]
        )

    def _silence(self, node: Node) -> Silence | None:
        section = self._document.read(node, schema.SilenceSection)
        match = self._match_any_alert(node.entries.get("match"))
        if section is None:
            return None
        if node.entries["match"].value == {}:
            self._document.refuse(node.entries["match"], "must have at least one label")
        until = node.entries["until"].value
        ended = " (ended)" if section.until <= time.time() else ""
        self._note(node, f"{_selector(match)} until {until}{ended}: {section.reason}")
        return Silence(match=match, until=section.until, reason=section.reason)

    def _receivers(self, node: Node) -> Iterator[Receiver]:
        kind = schema.RECEIVER_TYPES.get(self._document.choice(node.entries.get("type")))
        section = self._document.read(node, kind or schema.UnknownTypeSection)
        match = self._match_any_alert(node.entries.get("match"))
        for key in ("urls", "severities"):
            if key in node.entries and node.entries[key].value == []:
                self._document.refuse(node.entries[key], "must not be empty")
        for item in node.entries["group_by"].items if "group_by" in node.entries else ():
            self._document.single(item, one_of(self._all_labels))
        if section is None:
            return
        if section.name in self._names:
            self._document.refuse(node.entries["name"], "another receiver has this name")
        common: dict[str, Any] = {"type": section.type, "severities": section.severities, "match": match}
        for destination in section.destinations():
            receiver = Receiver(name=self._free_name(section.name or section.type), **common, **destination)
            routed = f"{', '.join(receiver.severities)} {_selector(match)}".rstrip()
            self._note(node, f"{receiver.name}: {routed} to {_masked(receiver.url)}")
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
        name = self._document.choice(node.entries.get("alertname")) if node else ""
        if name in self._vocabulary:
            return self._match(node, (*_COMMON_LABELS, *self._vocabulary[name].labels), name)
        return self._match(node, self._all_labels, "an alert")

    def _match(self, node: Node | None, labels: Collection[str], owner: str) -> dict[str, str]:
        parsers = {"alertname": self._alert_name, "severity": one_of(schema.SEVERITIES)}
        match = {}
        for label, entry in self._document.mapping(node).items():
            if label not in labels:
                hint = did_you_mean(label, labels) or f"; the labels are {', '.join(labels) or 'none'}"
                self._document.refuse(entry, f"is not a label of {owner}{hint}")
            elif text := self._document.single(entry, parsers.get(label, values.parse_label_value)):
                match[label] = text
        return match

    def _note(self, node: Node, description: str) -> None:
        self.origins.append(Origin(node.path, description, self._document.place(node)))


def _selector(match: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{label}={text}" for label, text in match.items()) + "}" if match else ""


def _masked(url: str) -> str:
    """Even the host can be a secret: apprise puts tokens there, and some services give each hook its own."""
    return f"{url.partition('://')[0]}://***"
