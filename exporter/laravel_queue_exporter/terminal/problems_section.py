"""What is wrong and what to do about it, worst first."""

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from laravel_queue_exporter.alerting.problem_labels import user_labels_text
from laravel_queue_exporter.model.quantities import utc
from laravel_queue_exporter.model.snapshot import Problem, Snapshot
from laravel_queue_exporter.presentation.queue_names import QueueNames
from laravel_queue_exporter.terminal.layout import Paragraph, heading, listed, phrase, words
from laravel_queue_exporter.terminal.severity import SEVERITY_STYLES, WORST_FIRST

# When every queue stalls at once, the other problems must still be visible.
_SHOWN_OF_A_KIND = 3
_MORE_NAMED = 6


def problems_section(snapshot: Snapshot, names: QueueNames, explained: int) -> Iterator[RenderableType]:
    """The first `explained` problems have their summary and fix; the rest are only named."""
    for delivery in snapshot.deliveries:
        if delivery.error:
            message = f"Cannot send to {delivery.receiver} ({delivery.waiting:,} waiting): {delivery.error}"
            yield Paragraph(words(message, "bold red"), indent=0, hang=2)
    yield from _coverage(snapshot)
    if not snapshot.problems:
        return

    problems = sorted(snapshot.problems, key=_urgency)
    kinds: dict[tuple[str, str], list[Problem]] = {}
    for problem in problems:
        kinds.setdefault((_rank(problem), problem.name), []).append(problem)
    counts = Counter(map(_rank, problems))

    yield heading("Problems", ", ".join(f"{count:,} {severity}" for severity, count in counts.items()))
    for kind in kinds.values():
        for problem in kind[:_SHOWN_OF_A_KIND]:
            yield _title(problem, names)
            if explained > 0:
                yield from _explanation(problem)
            explained -= 1
        if rest := kind[_SHOWN_OF_A_KIND:]:
            title = words(f"{len(rest):,} more {rest[0].name}:", _style(rest[0]))
            named = [_subject(problem, names) for problem in rest[:_MORE_NAMED]]
            yield Paragraph([*title, *listed([*named, "..."] if rest[_MORE_NAMED:] else named)], hang=2)


def _coverage(snapshot: Snapshot) -> Iterator[RenderableType]:
    """Silence is good news only where every queue can be seen."""
    if any(each.hides_jobs for each in snapshot.unseen):
        yield Paragraph(
            words("Some queues are not monitored. The end of this report says why.", "bold"), indent=0
        )
    elif not snapshot.problems and snapshot.sources and all(source.up for source in snapshot.sources):
        yield Paragraph(words("No problems seen.", "bold green"), indent=0)


def _urgency(problem: Problem) -> tuple[bool, int, bool]:
    return problem.state == "silenced", WORST_FIRST.index(problem.severity), problem.state == "pending"


def _rank(problem: Problem) -> str:
    return "silenced" if problem.state == "silenced" else problem.severity


def _style(problem: Problem) -> str:
    return "dim" if problem.state == "silenced" else SEVERITY_STYLES[problem.severity]


def _title(problem: Problem, names: QueueNames) -> Paragraph:
    title = phrase(f"{problem.severity.upper()} {problem.name}", _style(problem))
    return Paragraph([title, phrase(_subject(problem, names), "bold"), *_state(problem)], hang=2)


def _state(problem: Problem) -> list[Text]:
    if problem.silenced_until is not None:
        until = f"{utc(problem.silenced_until):%Y-%m-%d %H:%M} UTC"
        return words(f"(silenced until {until}: {problem.silence_reason})", "dim")
    # A single run cannot tell how long a condition has held.
    if problem.since is None:
        return []
    return [phrase(f"({problem.state}, since {utc(problem.since):%Y-%m-%d %H:%M:%S} UTC)", "dim")]


def _explanation(problem: Problem) -> Iterator[RenderableType]:
    yield Paragraph(words(problem.summary), indent=4)
    yield Paragraph([phrase("Fix:", "green"), *words(problem.fix)], indent=4, hang=len("Fix: "))
    if labels := user_labels_text(problem):
        yield Paragraph([phrase("Labels:", "green"), *words(labels)], indent=4, hang=2)
    if problem.runbook_url:
        yield Paragraph([phrase("Runbook:", "green"), phrase(problem.runbook_url)], indent=4, hang=2)


def _subject(problem: Problem, names: QueueNames) -> str:
    return " on ".join(filter(None, (problem.labels.get("job_class"), names.place_of(problem))))
