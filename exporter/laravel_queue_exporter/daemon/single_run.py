"""Reads everything once, with no history and nothing saved."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace

from laravel_queue_exporter.alerting.problems import problems_of_single_run
from laravel_queue_exporter.collectors.base.clock import Clock
from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.facts import AllRead
from laravel_queue_exporter.collectors.base.plan import Stage
from laravel_queue_exporter.collectors.base.runner import Signals
from laravel_queue_exporter.collectors.tenants.facts import tenants_found
from laravel_queue_exporter.daemon.app_reports import app_reports
from laravel_queue_exporter.daemon.collector_set import CollectorSet
from laravel_queue_exporter.daemon.snapshots import measure
from laravel_queue_exporter.model.settings import Application, Settings
from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.model.tenants import with_tenants
from laravel_queue_exporter.settings.resolve import DAEMON_OPTIONS

_MAX_THREADS = 32
# The queues wait this long for the collectors that go before them.
_HEAD_START_SECONDS = 1


def run_once(settings: Settings) -> Snapshot:
    origins = tuple(origin for origin in settings.origins if origin.name not in DAEMON_OPTIONS)
    context = CollectorContext(
        settings=replace(settings, origins=origins), caps=LabelCaps(settings.limits), watched=False
    )
    # At first the entries have no stores, so that only the listings of their tenants are opened.
    entries = (Application(name=each.entry, connections=(), tenants=each) for each in settings.tenant_groups)
    collectors = CollectorSet(
        replace(context, settings=replace(settings, applications=tuple(entries))), Clock(time), Signals()
    )
    listings = collectors.runners()
    with ThreadPoolExecutor(_MAX_THREADS) as pool:

        def start(stage: Stage) -> list[Future[None]]:
            return [pool.submit(each.run_once) for each in collectors.runners(stage) if each not in listings]

        wait([pool.submit(each.run_once) for each in listings])
        collectors.swap(
            replace(context, settings=with_tenants(context.settings, tenants_found(context.shared)))
        )
        wait(start(Stage.BEFORE_QUEUES), _HEAD_START_SECONDS)
        wait(start(Stage.QUEUES))
        start(Stage.AFTER_QUEUES)
    context.shared.send("", AllRead())
    snapshot, samples = measure(collectors, app_reports(settings), None)
    collectors.close()
    return replace(snapshot, problems=problems_of_single_run(snapshot, samples, collectors.context.settings))
