"""A Redis database with more prefixes than are discovered."""

import pytest

from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.ownership import ConfiguredConnection
from laravel_queue_exporter.collectors.queues.report import report_store
from laravel_queue_exporter.collectors.queues.store_state import StoreState
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.readings import DiscoveryResult, QueueKey
from laravel_queue_exporter.model.saved_state import SavedStore
from laravel_queue_exporter.model.settings import Application, Connection, Settings, Timers


@pytest.mark.parametrize("prefixes", [200, 201, 1000])
def test_prefixes_past_the_limit_are_named_as_not_seen(prefixes):
    connection = Connection(name="redis", address=RedisAddress(host="redis"), timers=Timers(), prefix=None)
    application = Application(name="unnamed", connections=(connection,), named=False)
    settings = Settings(applications=(application,))
    state = StoreState(
        [ConfiguredConnection(application, connection)], settings, LabelCaps(settings.limits), SavedStore()
    )
    queues = frozenset(QueueKey(f"t{number:03}_", "default") for number in range(prefixes))

    state.observe_discovery(DiscoveryResult(at=100, queues=queues))
    state.observe_discovery(DiscoveryResult(at=101))  # A scan reports each key only once.

    report = report_store(state, watched=True)
    assert len(report.connections) == 200
    assert [unseen.what for unseen in report.unseen if "At most 200" in unseen.why] == (
        ["The queues under some prefixes, such as 't200_', are not monitored"] if prefixes > 200 else []
    )
