"""One look at everything, with no history and nothing kept."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace

from laravel_queue_exporter.alerting.problems import problems_of_single_run
from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.registry import Stage
from laravel_queue_exporter.daemon.app_reports import app_reports
from laravel_queue_exporter.daemon.collector_set import SourceSet
from laravel_queue_exporter.daemon.snapshots import take_snapshot
from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.settings.resolve import DAEMON_OPTIONS

_MAX_THREADS = 32
_HINT_SECONDS = 1


def run_once(settings: Settings) -> Snapshot:
    origins = tuple(origin for origin in settings.origins if origin.name not in DAEMON_OPTIONS)
    context = CollectorContext(
        settings=replace(settings, origins=origins),
        caps=LabelCaps(settings.limits),
        memory=SavedState(),
        watched=False,
        changed=lambda: None,
        urgent=lambda: None,
    )
    sources = SourceSet(context)
    with ThreadPoolExecutor(_MAX_THREADS) as pool:

        def start(stage: Stage) -> list[Future[None]]:
            return [pool.submit(source.run_once) for source in sources.sources(stage)]

        hints = start(Stage.HINTS)
        wait(hints, _HINT_SECONDS)  # One that is slow to answer does not hold up the queues.
        wait(queues := start(Stage.QUEUES))
        for source in sources.sources(Stage.QUEUES):
            source.report()  # This fills the noticeboard.
        for look in (*hints, *queues, *start(Stage.WORKERS)):
            look.result()
    snapshot = take_snapshot([*app_reports(settings), *sources.reports()], context, None)
    sources.close()
    return replace(snapshot, problems=problems_of_single_run(snapshot, samples_of(snapshot), settings))
