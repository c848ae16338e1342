"""One look at a Redis whose keys cannot all be searched in time."""

from laravel_queue_exporter.analysis.ownership import Claim
from laravel_queue_exporter.analysis.store_report import report_store
from laravel_queue_exporter.analysis.store_watch import StoreWatch
from laravel_queue_exporter.analysis.tally import LabelCaps
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.memory import StoreMemory
from laravel_queue_exporter.model.readings import Census, Findings, QueueCount, QueueKey
from laravel_queue_exporter.model.settings import Application, Connection, Settings, Timers

MAIL = QueueKey("shop_database_", "mail")


def look_once(*, complete):
    connection = Connection(name="redis", address=RedisAddress(host="redis"), timers=Timers(), prefix=None)
    application = Application(name="shop", connections=(connection,))
    settings = Settings(applications=(application,))
    watch = StoreWatch([Claim(application, connection)], settings, LabelCaps(settings.limits), StoreMemory())
    watch.observe_findings(Findings(at=100, queues=frozenset({MAIL}), complete=complete))
    watch.end_search()
    watch.observe_census(Census(at=100, queues={queue: QueueCount(ready=3) for queue in watch.queues}))
    return report_store(watch, watched=False)


def says_search_is_unfinished(report):
    return any("has not reached" in unseen.what for unseen in report.unseen)


def test_queues_found_so_far_are_reported_with_a_word_on_the_rest():
    report = look_once(complete=False)

    assert "mail" in [queue.queue for queue in report.queues]
    assert says_search_is_unfinished(report)


def test_finished_search_is_not_called_unfinished():
    assert not says_search_is_unfinished(look_once(complete=True))
