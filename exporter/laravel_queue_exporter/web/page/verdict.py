"""The top of the page: the one thing to know first."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from laravel_queue_exporter.alerting.alert import alert_title
from laravel_queue_exporter.model.quantities import counted
from laravel_queue_exporter.model.snapshot import Problem, Snapshot
from laravel_queue_exporter.presentation.queue_names import QueueNames
from laravel_queue_exporter.presentation.queues import problem_urgency
from laravel_queue_exporter.presentation.sources import outages

_SHOWN_OF_A_KIND = 3


class Verdict(NamedTuple):
    """A headline. Below it is the most urgent alert, or a note if there is none."""

    tone: Literal["critical", "warning", "good", "plain"]
    headline: str
    lead: Problem | None = None
    note: str = ""


def verdict_of(snapshot: Snapshot, names: QueueNames) -> Verdict:
    """A source or a receiver that is down is never shown as healthy, even before an alert fires."""
    firing = [each for each in snapshot.problems if each.state == "firing" and each.severity != "info"]
    lead = min(firing, key=problem_urgency, default=None)
    if lead and lead.severity == "critical":
        return Verdict("critical", _headline(lead, firing, names), lead)
    if queues_unreadable(snapshot):
        return _unreadable(snapshot, names, "critical")
    if lead:
        return Verdict("warning", _headline(lead, firing, names), lead)
    if not all(source.up for source in snapshot.sources):
        return _unreadable(snapshot, names, "warning")
    if any(delivery.error for delivery in snapshot.deliveries):
        return Verdict("warning", "Alerts cannot be sent", note="Nothing urgent is firing now.")
    return _quiet(snapshot)


def queues_unreadable(snapshot: Snapshot) -> bool:
    return any(source.source == "queues" and not source.up for source in snapshot.sources)


def each_kind_first(problems: Iterable[Problem], lead: Problem | None) -> list[Problem]:
    """All alerts but `lead`. When every queue stalls at once, the other alerts must still be visible."""
    seen: Counter[tuple[str, str]] = Counter()
    ranked = []
    for problem in sorted(problems, key=problem_urgency):
        seen[problem.name, problem.state] += 1
        if problem is not lead:
            ranked.append((seen[problem.name, problem.state] > _SHOWN_OF_A_KIND, problem))
    return [problem for _, problem in sorted(ranked, key=lambda pair: pair[0])]


def _headline(lead: Problem, firing: list[Problem], names: QueueNames) -> str:
    others = len({names.place_of(each) for each in firing if each.name == lead.name}) - 1
    place = names.place_of(lead) + (f" and {others:,} more" if others else "")
    if lead.name == "LaravelQueueStalled":
        return f"No worker is taking jobs from {place}"
    joint = " for " if {"application", "server"} <= lead.labels.keys() else " on "
    return joint.join(filter(None, (alert_title(lead.name), place)))


def _unreadable(snapshot: Snapshot, names: QueueNames, tone: Literal["critical", "warning"]) -> Verdict:
    outage = outages(snapshot)[0]
    alerts = (each for each in snapshot.problems if each.name == "LaravelQueueSourceDown")
    lead = next((each for each in alerts if each.labels["server"] == outage.server), None)
    place = names.place_of(lead) if lead and "application" in lead.labels else outage.place
    return Verdict(tone, f"Cannot read {place}", lead, "Its data may be missing.")


def _quiet(snapshot: Snapshot) -> Verdict:
    if hidden := next((each for each in snapshot.unseen if each.hides_jobs), None):
        return Verdict(
            "plain", "Some queues are not monitored", note=f"{hidden.what}. Nothing urgent is firing."
        )
    if not snapshot.queues:
        return Verdict("plain", "No queues seen yet", note="A queue appears once it has held a job.")
    watched = f"Watching {counted(len(snapshot.queues), 'queue')}."
    states = Counter(each.state for each in snapshot.problems if each.severity != "info")
    if states:
        waiting = " and ".join(f"{counted(count, 'alert')} {state}" for state, count in states.items())
        return Verdict("plain", "Nothing urgent is firing", note=f"{watched} Below: {waiting}.")
    if errors := sum(
        one.count for each in snapshot.audits for one in each.findings if one.severity == "error"
    ):
        note = f"{watched} Below: {counted(errors, 'error')} in the audit of the app's files."
        return Verdict("plain", "Nothing urgent is firing", note=note)
    return Verdict("good", "No problems seen", note=f"{watched} Every source can be read.")
