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


def problems_section(snapshot: Snapshot, names: QueueNames) -> Iterator[RenderableType]:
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
            yield from _in_full(problem, names)
        if rest := kind[_SHOWN_OF_A_KIND:]:
            title = words(f"{len(rest):,} more {rest[0].name}:", SEVERITY_STYLES[rest[0].severity])
            yield Paragraph([*title, *listed([_subject(problem, names) for problem in rest])], hang=2)


def _in_full(problem: Problem, names: QueueNames) -> Iterator[RenderableType]:
    title = phrase(f"{problem.severity.upper()} {problem.name}", SEVERITY_STYLES[problem.severity])
    yield Paragraph([title, phrase(_subject(problem, names), "bold")], hang=2)
    yield Paragraph(words(problem.summary), indent=4)
    yield Paragraph([phrase("Fix:", "green"), *words(problem.fix)], indent=4, hang=len("Fix: "))


def _subject(problem: Problem, names: QueueNames) -> str:
    labels = problem.labels
    if {"application", "connection", "queue"} <= labels.keys():
        queue = names.spell(labels["application"], labels["connection"], labels["queue"])
        return f"{labels['job_class']} on {queue}" if "job_class" in labels else queue
    return labels.get("server") or "/".join(filter(None, labels.values()))
