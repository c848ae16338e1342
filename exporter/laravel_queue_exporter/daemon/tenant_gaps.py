"""Says once what is unknown for many tenants of one entry."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Report, Unseen


def unseen_in(reports: Iterable[Report], settings: Settings) -> Iterator[Unseen]:
    """Texts that differ only in their tenant's name become one, with the pattern in its place."""
    patterns = {group.entry: group.template.name for group in settings.tenant_groups}
    pattern_of = {app.name: patterns[app.entry] for app in settings.applications if app.entry}
    alike: dict[Unseen, list[Unseen]] = defaultdict(list)
    for report in reports:
        name = report.sources[0].application if report.sources else ""
        if pattern := pattern_of.get(name):
            for each in report.unseen:
                alike[replace(each, what=each.what.replace(name, pattern))].append(each)
        else:
            yield from report.unseen
    for shared, texts in alike.items():
        yield replace(shared, what=f"{shared.what}, in {len(texts):,} tenants") if texts[1:] else texts[0]
