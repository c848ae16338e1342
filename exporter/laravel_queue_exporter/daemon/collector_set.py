"""The sources of one monitor. A reload replaces only those whose settings have changed."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from laravel_queue_exporter.collectors.base.collector import CollectorContext, Source
from laravel_queue_exporter.collectors.base.shared_state import SharedState
from laravel_queue_exporter.collectors.registry import Plan, Stage, plan_sources
from laravel_queue_exporter.daemon.scheduler import Task
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.snapshot import Report

# Long enough for a read to end, and for a successor to post on the noticeboard.
_RETIRE_SECONDS = 10


@dataclass(slots=True)
class _Opened:
    plan: Plan
    share: SharedState
    sources: Sequence[Source]
    # By position. A source that is down reports no totals, but it still had them.
    last_whole: dict[int, Report] = field(default_factory=dict)

    def reports(self) -> list[Report]:
        reports = [source.report() for source in self.sources]
        self.last_whole |= {at: one for at, one in enumerate(reports) if all(s.up for s in one.sources)}
        return reports

    def close(self) -> None:
        self.share.withdraw()
        for source in self.sources:
            source.close()


class SourceSet:
    """`reports` and `swap` must not be called at the same time."""

    def __init__(self, context: CollectorContext) -> None:
        self.context = context
        self._opened: dict[str, _Opened] = {}
        self._running: dict[str, Sequence[Source]] = {}
        self._take(self._open(plan_sources(context.settings, self._running), context, {}))

    def sources(self, stage: Stage | None = None) -> list[Source]:
        chosen = (one for one in self._opened.values() if stage in {None, one.plan.stage})
        return [source for one in chosen for source in one.sources]

    @property
    def tasks(self) -> list[Task]:
        return [task for source in self.sources() for task in source.tasks]

    def reports(self) -> list[Report]:
        return [report for one in self._opened.values() for report in one.reports()]

    def memory(self) -> SavedState:
        memory = SavedState()
        for source in self.sources():
            source.remember(memory)
        return memory

    def swap(self, context: CollectorContext) -> list[Report] | None:
        """The last reports of the sources that were ended, or None if nothing had to change.

        Their tasks are detached, even if it raises, which leaves the set as it was.
        """
        plans = plan_sources(context.settings, self._running)
        old = self.context
        same_pace = (old.settings.interval, old.caps) == (context.settings.interval, context.caps)
        kept = {
            plan.name: self._opened[plan.name]
            for plan in plans
            if same_pace and plan.name in self._opened and self._opened[plan.name].plan.basis == plan.basis
        }
        ended = [one for name, one in self._opened.items() if name not in kept]
        if not ended and len(kept) == len(plans):
            self.context = context
            return None
        for task in (task for one in ended for source in one.sources for task in source.tasks):
            task.detach()
        for one in ended:
            one.reports()
        opened = self._open(plans, replace(context, memory=self.memory()), kept)
        for one in ended:
            one.share.mute()
        self._take(opened)
        self.context = context
        closing = threading.Timer(_RETIRE_SECONDS, _close, [ended])
        closing.daemon = True
        closing.start()
        return [report for one in ended for report in one.last_whole.values()]

    def close(self) -> None:
        _close(self._opened.values())

    def _open(
        self, plans: list[Plan], around: CollectorContext, kept: dict[str, _Opened]
    ) -> dict[str, _Opened]:
        def open_one(plan: Plan) -> _Opened:
            share = around.board.share()
            opened = plan.open(replace(around, board=share))
            return _Opened(plan, share, opened if isinstance(opened, Sequence) else [opened])

        return {plan.name: kept.get(plan.name) or open_one(plan) for plan in plans}

    def _take(self, opened: dict[str, _Opened]) -> None:
        self._opened = opened
        self._running |= {name: one.sources for name, one in opened.items()}
        for name in self._running.keys() - opened.keys():
            del self._running[name]


def _close(ended: Iterable[_Opened]) -> None:
    for one in ended:
        one.close()
