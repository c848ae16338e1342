"""The text form of `audit`: the ladders, the findings, what could not be evaluated, then the totals."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Group, NewLine, RenderableType

from laravel_queue_exporter.model.findings import AuditResult, Finding, Location
from laravel_queue_exporter.model.quantities import counted
from laravel_queue_exporter.terminal.audit_ladders import LEVEL_STYLES, connection_section
from laravel_queue_exporter.terminal.layout import Paragraph, heading, listed, phrase, words

_LOCATIONS_SHOWN = 10


def audit_report(result: AuditResult) -> RenderableType:
    """Print it with `crop=False`: in a pipe, a path may be wider than the console."""
    sections = [
        *(
            connection_section(one, is_default=one.name == result.default_connection)
            for one in result.connections
            if one.in_use
        ),
        *map(_finding_section, result.findings),
        _unknown_section(result),
    ]
    parts: list[RenderableType] = []
    for section in sections:
        if lines := list(section):
            parts += [*lines, NewLine()]
    return Group(*parts, *_totals(result))


def _finding_section(finding: Finding) -> Iterator[RenderableType]:
    title = phrase(f"{finding.severity.upper()} {finding.check}", LEVEL_STYLES[finding.severity])
    count = len(finding.locations)
    yield Paragraph([title, *([phrase(f"({count:,} places)", "dim")] if count > 1 else [])], indent=0, hang=2)
    yield Paragraph(words(finding.message))
    yield from _locations(finding.locations)
    yield Paragraph([phrase("Fix:", "green"), *words(finding.fix)], hang=len("Fix: "))


def _unknown_section(result: AuditResult) -> Iterator[RenderableType]:
    if result.unknown:
        yield heading("Not evaluated")
    for gap in result.unknown:
        accepted = words(f"(accepted: {gap.accepted})", "dim") if gap.accepted else []
        yield Paragraph([*words(f"{gap.what}:", "bold"), *words(gap.why), *accepted], hang=2)
        yield from _locations(gap.locations)


def _locations(locations: Sequence[Location]) -> Iterator[RenderableType]:
    for location in locations[:_LOCATIONS_SHOWN]:
        # A class is already named by its file, unless the line is in a parent or at a dispatch site.
        short_name = location.subject.rpartition("\\")[2]
        named_by_file = location.place.file.endswith(f"/{short_name}.php")
        details = [text for text in ("" if named_by_file else location.subject, location.note) if text]
        yield Paragraph([phrase(str(location.place), "cyan"), *listed(details, "dim")], indent=4, hang=2)
    if (rest := len(locations) - _LOCATIONS_SHOWN) > 0:
        yield Paragraph(words(f"and {rest:,} more; --format json lists them all", "dim"), indent=4)


def _totals(result: AuditResult) -> Iterator[RenderableType]:
    for place in result.unused_ignores:
        yield Paragraph(
            words(f"{place}: this ignore entry matches nothing. Fix it or remove it.", "yellow"),
            indent=0,
            hang=2,
        )
    found = Counter(finding.severity for finding in result.findings)
    totals = [
        counted(found["error"], "error"),
        counted(found["warning"], "warning"),
        f"{found['info']:,} info",
    ]
    others = {
        "not evaluated": len(result.unknown),
        "ignored": result.ignored,
        "in the baseline": result.baselined,
    }
    totals += [f"{count:,} {label}" for label, count in others.items() if count]
    yield Paragraph(listed(totals, "bold"), indent=0)
