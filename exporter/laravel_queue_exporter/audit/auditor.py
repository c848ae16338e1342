"""Runs every check on an app's facts. It does no I/O."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from laravel_queue_exporter.audit.audited_app import AuditedApp
from laravel_queue_exporter.audit.catalogue import CHECKS, Check
from laravel_queue_exporter.audit.gaps import shared_gaps
from laravel_queue_exporter.audit.ladders import summarise_connections
from laravel_queue_exporter.audit.violation import Violation
from laravel_queue_exporter.audit.waivers import BaselineEntry, Ignore
from laravel_queue_exporter.model.app_facts import AppFacts
from laravel_queue_exporter.model.facts import value_of
from laravel_queue_exporter.model.findings import AuditResult, Finding, Gap, Location


def audit_app(
    facts: AppFacts, ignores: Sequence[Ignore] = (), baseline: Collection[BaselineEntry] = ()
) -> AuditResult:
    app = AuditedApp(facts)
    gaps = list(shared_gaps(app))
    findings: list[Finding] = []
    uses: Counter[Ignore] = Counter()
    baselined = 0
    for check in CHECKS:
        results = list(check.run(app))
        gaps += (one for one in results if isinstance(one, Gap))
        by_cause: dict[str, list[Violation]] = {}
        for violation in _worst_first(one for one in results if isinstance(one, Violation)):
            if ignore := next((i for i in ignores if i.check == check.id and i.covers(violation.at)), None):
                uses[ignore] += 1
            elif BaselineEntry(check.id, violation.cause, violation.at.subject) in baseline:
                baselined += 1
            else:
                by_cause.setdefault(violation.cause, []).append(violation)
        findings += (_finding(check, violations) for violations in by_cause.values())

    ignored = uses.total()
    unknown = _merged(_with_accepted_reasons(gaps, ignores, uses))
    return AuditResult(
        default_connection=value_of(facts.config.default_connection),
        connections=tuple(summarise_connections(app)),
        findings=tuple(findings),
        unknown=unknown,
        ignored=ignored,
        baselined=baselined,
        unused_ignores=tuple(ignore.place for ignore in ignores if ignore not in uses),
    )


def _worst_first(violations: Iterable[Violation]) -> Iterable[Violation]:
    """Sorts by margin. A class that has the same cause on several routes or workers is listed once."""
    worst: dict[object, Violation] = {}
    for violation in sorted(violations, key=lambda one: (one.numbers.get("margin", 0), one.at)):
        worst.setdefault((violation.cause, violation.at.place, violation.at.subject), violation)
    return worst.values()


def _finding(check: Check, violations: Sequence[Violation]) -> Finding:
    worst = violations[0]
    return Finding(
        check=check.id,
        severity=check.severity,
        cause=worst.cause,
        message=worst.message,
        fix=worst.fix,
        numbers=worst.numbers,
        locations=tuple(violation.at for violation in violations),
    )


def _with_accepted_reasons(
    gaps: Iterable[Gap], ignores: Sequence[Ignore], uses: Counter[Ignore]
) -> Iterator[Gap]:
    for gap in gaps:
        named = (i for i in ignores if i.unknown == gap.what and all(map(i.covers, gap.locations)))
        if ignore := next(named, None):
            uses[ignore] += 1
        yield replace(gap, accepted=ignore.reason) if ignore else gap


def _merged(gaps: Iterable[Gap]) -> tuple[Gap, ...]:
    locations: dict[Gap, set[Location]] = {}
    for gap in gaps:
        locations.setdefault(replace(gap, locations=()), set()).update(gap.locations)
    merged = (replace(gap, locations=tuple(sorted(places))) for gap, places in locations.items())
    return tuple(sorted(merged, key=lambda gap: not gap.hides_lease))
