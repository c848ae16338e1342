"""Keeps the collectors running, and publishes what they report."""

import gzip
import threading
import time
from dataclasses import replace
from functools import partial

from laravel_queue_exporter.alerting.faults import mark_sources_down
from laravel_queue_exporter.clients.pool import connection_limit
from laravel_queue_exporter.collectors.base.clock import Clock
from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.runner import Signals
from laravel_queue_exporter.collectors.tenants.facts import tenants_found
from laravel_queue_exporter.daemon.alerts.alerter import Alerts
from laravel_queue_exporter.daemon.app_reports import app_reports
from laravel_queue_exporter.daemon.collector_set import CollectorSet
from laravel_queue_exporter.daemon.heap import HeapCleaner, tune_heap
from laravel_queue_exporter.daemon.publisher import Haste, Publisher
from laravel_queue_exporter.daemon.reload.carried_totals import CarriedTotals
from laravel_queue_exporter.daemon.scheduler import Scheduler
from laravel_queue_exporter.daemon.snapshots import measure, snapshot_of
from laravel_queue_exporter.daemon.state.saver import StateSaver
from laravel_queue_exporter.metrics.exposition import Renderer
from laravel_queue_exporter.metrics.folded_totals import FoldedTotals
from laravel_queue_exporter.metrics.monitor import SOURCE_UP
from laravel_queue_exporter.metrics.reload import reload_samples
from laravel_queue_exporter.model.notifications import SavedAlerts
from laravel_queue_exporter.model.publication import Publication
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Report, Unseen
from laravel_queue_exporter.model.tenants import with_tenants

_NOT_RELOADED = "The latest settings were not loaded, so the old ones are still used"


class Monitor:
    """The running daemon, without its HTTP side. With no `base_url` for its links, it sends nothing."""

    def __init__(self, settings: Settings, base_url: str | None = None) -> None:
        self.settings = settings  # As configured. The collectors' own settings have the tenants too.
        self._base_url = base_url
        self._started_at, self._loaded_at = time.monotonic(), time.time()
        self._refusal: str | None = None
        self._app_reports = app_reports(settings)
        self._totals = CarriedTotals()
        self._folded_totals = FoldedTotals()
        self._renderer = Renderer()
        self._heap = HeapCleaner()
        self._publisher = Publisher(self._compose, settings.interval)
        self._state = StateSaver(settings.state_dir, self._saved_state)
        saved = self._state.collectors_file.load()
        self._tenants = saved.tenants
        settings = with_tenants(settings, self._tenants)
        self._collectors = CollectorSet(
            CollectorContext(settings=settings, caps=LabelCaps(settings.limits), saved=saved, watched=True),
            Clock(time, saved.clock_offset, not_before=saved.saved_at),
            Signals(
                changed=self._publisher.soon,
                notable=partial(self._announce, Haste.NOTABLE),
                urgent=partial(self._announce, Haste.URGENT),
                when_saved=self._state.when_saved,
            ),
        )
        self._alerts = Alerts(settings, self._state.alerts_file.load(), base_url, self._state.save_now)
        self._scheduler: Scheduler | None = None
        # A publication is made wholly under the old settings or the new. Polls never take this lock.
        self._lock = threading.Lock()

    def start(self) -> None:
        tune_heap()
        self._publisher.expect_new_collectors(self.settings.interval)  # Opening them can take seconds.
        self._schedule()

    def stop(self) -> None:
        with self._lock:
            if self._scheduler:
                self._scheduler.stop()
            self._scheduler = None
        self._alerts.finish_sending()
        self._state.save()

    def current(self) -> Publication | None:
        """None before the first poll, and if polling or publishing has stopped."""
        return self._publisher.current()

    def reload(self, settings: Settings, base_url: str) -> None:
        """Swaps the settings whole. If it raises, the old ones stay."""
        reports = app_reports(settings)
        with self._lock:
            if self._scheduler:
                self._swap(with_tenants(settings, self._tenants), base_url)
                self.settings = settings
                self._app_reports, self._loaded_at, self._refusal = reports, time.time(), None
        self._publisher.soon(Haste.URGENT)

    def note_refused_reload(self, why: str) -> None:
        self._refusal = why
        self._publisher.soon(Haste.URGENT)

    def _swap(self, settings: Settings, base_url: str) -> None:
        old = self._collectors.context
        caps = old.caps if settings.limits == old.settings.limits else LabelCaps(settings.limits)
        ended = self._swap_collectors(replace(old, settings=settings, caps=caps))
        if ended is None and _alerting_of(settings) == _alerting_of(old.settings):
            return
        # Made afresh, as at a restart: each open alert is then held until new collectors can confirm it.
        alerts, self._base_url = self._alerts, base_url
        for task in alerts.tasks:
            task.detach()
        alerts.finish_sending()
        self._alerts = Alerts(settings, alerts.save(), base_url, self._state.save_now)
        overflows = () if caps is old.caps else old.caps.overflows()
        self._totals.carry(replace(snapshot_of(()), deliveries=alerts.deliveries(), overflows=overflows))
        self._publisher.expect_new_collectors(settings.interval)
        self._schedule()

    def _follow_tenants(self) -> None:
        """Opens and ends the collectors of tenants. It is no reload: the alerts and the audit go on."""
        context = self._collectors.context
        found = tenants_found(context.shared)
        if found == self._tenants or not self._scheduler:
            return
        self._tenants = found
        settings = with_tenants(self.settings, found, context.settings.applications)
        if self._swap_collectors(replace(context, settings=settings)) is not None:
            self._publisher.expect_new_collectors(settings.interval)
            self._schedule()

    def _swap_collectors(self, context: CollectorContext) -> list[Report] | None:
        dropped = {app.name for app in self._collectors.context.settings.applications if app.entry}
        dropped -= {app.name for app in context.settings.applications}
        try:
            ended = self._collectors.swap(context)
        except Exception:
            self._schedule()
            raise
        if ended is not None:
            self._totals.carry(snapshot_of(ended))
            self._totals.forget(dropped)
            for name in dropped:
                context.caps.forget(name)
            self._heap.clean_later()
        return ended

    def _schedule(self) -> None:
        tasks = [
            *self._collectors.tasks,
            self._publisher.task,
            self._state.task,
            self._heap.task,
            *self._alerts.tasks,
        ]
        if self._base_url and (heartbeat := self._collectors.context.settings.heartbeat):
            from laravel_queue_exporter.daemon.alerts.heartbeat import heartbeat_task

            tasks.append(heartbeat_task(heartbeat, lambda: self.current() is not None))
        if self._scheduler:
            self._scheduler.replace(tasks)
        else:
            self._scheduler = Scheduler(tasks, connection_limit)
            self._scheduler.start()

    def _saved_state(self) -> tuple[SavedAlerts, SavedState]:
        return self._alerts.save(), self._collectors.save()

    def _announce(self, haste: Haste) -> None:
        self._publisher.soon(haste)
        self._state.save_soon()

    def _compose(self) -> Publication | None:
        with self._lock:
            self._follow_tenants()
            if self._publisher.can_wait and not all(
                each.health.answered for each in self._collectors.runners()
            ):
                return None
            refusal = self._refusal
            stale = Report(unseen=(Unseen(_NOT_RELOADED, refusal),) if refusal else ())
            uptime = time.monotonic() - self._started_at
            snapshot, samples = measure(
                self._collectors,
                [stale, *self._app_reports],
                uptime,
                self._alerts.deliveries(),
                self._totals.added_to,
            )
            samples = {**samples, **reload_samples(self._loaded_at, succeeded=refusal is None)}
            self._folded_totals.add_to(samples, snapshot)
            problems = self._alerts.evaluate(snapshot, samples)  # A page need not wait for the rendering.
            if faults := self._alerts.faults:
                snapshot = mark_sources_down(snapshot, faults)
                samples[SOURCE_UP.name] = SOURCE_UP.series(snapshot)
        metrics = self._renderer.render(samples)
        return Publication(
            snapshot=replace(snapshot, problems=problems),
            metrics=metrics,
            gzipped_metrics=gzip.compress(metrics, compresslevel=1),
            families=self._renderer.families,
        )


def _alerting_of(settings: Settings) -> tuple[object, ...]:
    return settings.alert_rules, settings.receivers, settings.heartbeat, settings.external_url
