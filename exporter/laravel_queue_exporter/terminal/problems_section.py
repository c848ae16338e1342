"""What is wrong and what to do about it, worst first."""

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType

from laravel_queue_exporter.model.snapshot import Problem, Snapshot
from laravel_queue_exporter.terminal.layout import Paragraph, heading, listed, phrase, words
from laravel_queue_exporter.terminal.queue_names import QueueNames
from laravel_queue_exporter.terminal.severity import SEVERITY_STYLES, WORST_FIRST

# When every queue stalls at once, the other problems must still be in sight.
_SHOWN_OF_A_KIND = 3
_MORE_NAMED = 6


def problems_section(snapshot: Snapshot, names: QueueNames, explained: int) -> Iterator[RenderableType]:
    """The first `explained` problems have their summary and fix; the rest are only named."""
    if not snapshot.problems:
        if snapshot.sources and all(source.up for source in snapshot.sources):
            yield Paragraph(words("No problems seen.", "bold green"), indent=0)
        return

    problems = sorted(snapshot.problems, key=lambda problem: WORST_FIRST.index(problem.severity))
    kinds: dict[tuple[str, str], list[Problem]] = {}
    for problem in problems:
        kinds.setdefault((problem.severity, problem.name), []).append(problem)
    tally = Counter(problem.severity for problem in problems)

    yield heading("Problems", ", ".join(f"{count:,} {severity}" for severity, count in tally.items()))
    for kind in kinds.values():
        for problem in kind[:_SHOWN_OF_A_KIND]:
            yield _title(problem, names)
            if explained > 0:
                yield from _explanation(problem)
            explained -= 1
        if rest := kind[_SHOWN_OF_A_KIND:]:
            title = words(f"{len(rest):,} more {rest[0].name}:", SEVERITY_STYLES[rest[0].severity])
            named = [_subject(problem, names) for problem in rest[:_MORE_NAMED]]
            yield Paragraph([*title, *listed([*named, "..."] if rest[_MORE_NAMED:] else named)], hang=2)


def _title(problem: Problem, names: QueueNames) -> Paragraph:
    title = phrase(f"{problem.severity.upper()} {problem.name}", SEVERITY_STYLES[problem.severity])
    return Paragraph([title, phrase(_subject(problem, names), "bold")], hang=2)


def _explanation(problem: Problem) -> Iterator[RenderableType]:
    yield Paragraph(words(problem.summary), indent=4)
    yield Paragraph([phrase("Fix:", "green"), *words(problem.fix)], indent=4, hang=len("Fix: "))


def _subject(problem: Problem, names: QueueNames) -> str:
    labels = problem.labels
    if {"application", "connection", "queue"} <= labels.keys():
        queue = names.spell(labels["application"], labels["connection"], labels["queue"])
        return f"{labels['job_class']} on {queue}" if "job_class" in labels else queue
    return labels.get("server") or "/".join(filter(None, labels.values()))
