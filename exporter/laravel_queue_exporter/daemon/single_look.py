"""One look at everything, with no history and nothing kept."""

from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

from laravel_queue_exporter.alerting.problems import problems_of_one_look
from laravel_queue_exporter.analysis.tally import LabelCaps
from laravel_queue_exporter.daemon.queue_source import QueueSource
from laravel_queue_exporter.daemon.snapshots import take_snapshot
from laravel_queue_exporter.daemon.source import Surroundings
from laravel_queue_exporter.daemon.sources import open_sources
from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.model.memory import Memory
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Snapshot

_MOST_THREADS = 32
_HINT_SECONDS = 1


def look_once(settings: Settings) -> Snapshot:
    surroundings = Surroundings(
        settings=settings,
        caps=LabelCaps(settings.limits),
        memory=Memory(),
        watched=False,
        changed=lambda: None,
        urgent=lambda: None,
    )
    sources = open_sources(surroundings)
    with ThreadPoolExecutor(_MOST_THREADS) as pool:
        # Other sources name queues that are empty, so they go first, unless they are slow to answer.
        first = [pool.submit(source.look_once) for source in sources if not isinstance(source, QueueSource)]
        wait(first, _HINT_SECONDS)
        stores = [pool.submit(source.look_once) for source in sources if isinstance(source, QueueSource)]
        for look in (*first, *stores):
            look.result()
    snapshot = take_snapshot(sources, surroundings, None)
    for source in sources:
        source.close()
    return replace(snapshot, problems=problems_of_one_look(snapshot, samples_of(snapshot), settings))
