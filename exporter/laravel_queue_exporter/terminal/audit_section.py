"""The audit of each app's folder, in brief."""

from collections.abc import Iterator

from rich.console import RenderableType

from laravel_queue_exporter.model.quantities import counted
from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.terminal.layout import Paragraph, heading, listed, phrase, remark, words

_STYLES = {"error": "bold red", "warning": "yellow"}


def audit_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    for audit in snapshot.audits:
        yield heading(
            f"Audit of {audit.application}", "run the audit command to see each finding and its fix"
        )
        for one in audit.findings:
            if one.severity in _STYLES:
                where = one.place + (f", and {one.count - 1} more" if one.count > 1 else "")
                title = [phrase(one.severity, _STYLES[one.severity]), phrase(f"{one.check}:", "bold")]
                yield Paragraph([*title, *words(one.message), phrase(f"({where})", "dim")], hang=2)
        if minor := [one.check for one in audit.findings if one.severity not in _STYLES]:
            yield Paragraph([phrase("info", "cyan"), *listed(minor)], hang=2)
        if audit.unknown:
            yield remark(f"{counted(audit.unknown, 'thing')} could not be evaluated.")
        elif not audit.findings:
            yield remark("No findings.")
