"""The collectors of one monitor. A reload replaces only those whose settings have changed."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from laravel_queue_exporter.clients.pool import configure_pools
from laravel_queue_exporter.collectors.base.clock import Clock
from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.pacing import Server
from laravel_queue_exporter.collectors.base.parts import join_saved
from laravel_queue_exporter.collectors.base.plan import Plan, Stage
from laravel_queue_exporter.collectors.base.runner import Host, Runner, Signals
from laravel_queue_exporter.collectors.base.task import Task
from laravel_queue_exporter.collectors.registry import plan_collectors
from laravel_queue_exporter.model.budgets import plan_budgets, server_key
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.snapshot import Report

# Long enough for a read to end, and for a successor to post its facts.
_RETIRE_SECONDS = 10


@dataclass(frozen=True, slots=True)
class _Opened:
    plan: Plan[Any]
    runner: Runner[Any]


class CollectorSet:
    """`reports` and `swap` must not be called at the same time."""

    def __init__(self, context: CollectorContext, clock: Clock, signals: Signals) -> None:
        self.context = context
        self._clock = clock
        self._signals = signals
        self._servers: dict[str | None, Server] = {}
        self._opened = self._open_all(plan_collectors(context.settings), context, {})
        # A collector that is down reports no totals, but it still had them.
        self._last_up: dict[str, Report] = {}
        for runner in self.runners():
            runner.start()

    def runners(self, stage: Stage | None = None) -> list[Runner[Any]]:
        return [each.runner for each in self._opened.values() if stage in {None, each.plan.stage}]

    @property
    def tasks(self) -> list[Task]:
        return [task for runner in self.runners() for task in runner.tasks]

    def reports(self, check: Callable[[Report], object] | None = None) -> list[Report]:
        return [self._report(name, check) for name in self._opened]

    def save(self) -> SavedState:
        return self._saved_by(self.runners())

    def _saved_by(self, runners: Iterable[Runner[Any]]) -> SavedState:
        # One that has not read yet only passes on what it loaded, so the others' parts go first.
        runners = sorted(runners, key=lambda runner: runner.health.last_success_at is None)
        state = join_saved([runner.save() for runner in runners])
        return replace(state, clock_offset=self._clock.offset, saved_at=round(self._clock.now()))

    def swap(self, context: CollectorContext) -> list[Report] | None:
        """The last reports of the collectors that were ended, or None if nothing had to change.

        Their tasks are detached even if it raises, which leaves the set as it was.
        """
        plans, old = plan_collectors(context.settings), self.context
        same_pace = (old.settings.interval, old.caps) == (context.settings.interval, context.caps)
        kept = {
            plan.name: self._opened[plan.name]
            for plan in plans
            if same_pace and plan.name in self._opened and self._opened[plan.name].plan.basis == plan.basis
        }
        ended = {name: each.runner for name, each in self._opened.items() if name not in kept}
        if not ended and len(kept) == len(plans):
            self.context = context
            return None
        for name, runner in ended.items():
            for task in runner.tasks:
                task.detach()
            self._report(name)
        handed_over = replace(context, saved=self._saved_by(ended.values()))
        self._opened = self._open_all(plans, handed_over, kept)
        self.context = context
        closers = [runner.retire() for runner in ended.values()]
        for name in self._opened.keys() - kept.keys():
            self._opened[name].runner.start()
        closing = threading.Timer(_RETIRE_SECONDS, _call_all, [closers])
        closing.daemon = True
        closing.start()
        return [self._last_up.pop(name) for name in ended if name in self._last_up]

    def close(self) -> None:
        for runner in self.runners():
            runner.close()

    def _open_all(
        self, plans: list[Plan[Any]], context: CollectorContext, kept: dict[str, _Opened]
    ) -> dict[str, _Opened]:
        configure_pools(plan_budgets(context.settings))
        keys = [server_key(plan.placement.address) if plan.placement.address else None for plan in plans]
        self._servers = {key: self._servers.get(key) or Server(key) for key in keys}
        for key, count in Counter(keys).items():
            self._servers[key].note_collectors(count)

        def open_one(plan: Plan[Any], key: str | None) -> _Opened:
            host = Host(self._clock, context, self._signals, self._servers[key])
            return _Opened(plan, Runner(plan.collector(context), plan.reader(), host, plan.placement))

        return {
            plan.name: kept.get(plan.name) or open_one(plan, key)
            for plan, key in zip(plans, keys, strict=True)
        }

    def _report(self, name: str, check: Callable[[Report], object] | None = None) -> Report:
        report = self._opened[name].runner.report(check)
        if all(source.up for source in report.sources):
            self._last_up[name] = report
        return report


def _call_all(functions: Iterable[Callable[[], None]]) -> None:
    for function in functions:
        function()
