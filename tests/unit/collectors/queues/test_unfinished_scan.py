"""A single run on a Redis whose keys cannot all be scanned in time."""

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.ownership import ConfiguredConnection
from laravel_queue_exporter.collectors.queues.report import report_store
from laravel_queue_exporter.collectors.queues.store_state import StoreState
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.readings import DiscoveryResult, QueueCount, QueueCounts, QueueKey
from laravel_queue_exporter.model.saved_state import SavedStore
from laravel_queue_exporter.model.settings import Application, Connection, Settings, Timers

MAIL = QueueKey("shop_database_", "mail")


def run_once(*, complete):
    connection = Connection(name="redis", address=RedisAddress(host="redis"), timers=Timers(), prefix=None)
    application = Application(name="shop", connections=(connection,))
    settings = Settings(applications=(application,))
    state = StoreState(
        [ConfiguredConnection(application, connection)], settings, LabelCaps(settings.limits), SavedStore()
    )
    state.observe_discovery(DiscoveryResult(at=100, queues=frozenset({MAIL}), complete=complete))
    state.end_discovery()
    state.observe_counts(QueueCounts(at=100, queues={queue: QueueCount(ready=3) for queue in state.queues}))
    return report_store(state, watched=False)


def says_search_is_unfinished(report):
    return any(unseen.what == "Some queues may not have been found yet" for unseen in report.unseen)


def test_queues_found_so_far_are_reported_with_a_word_on_the_rest():
    report = run_once(complete=False)

    assert "mail" in [queue.queue for queue in report.queues]
    assert says_search_is_unfinished(report)


def test_finished_search_is_not_called_unfinished():
    assert not says_search_is_unfinished(run_once(complete=True))
