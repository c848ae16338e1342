"""Collects the INFO of one Redis server, or of each primary of a cluster."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from laravel_queue_exporter.collectors.base.collector import Collector, CollectorContext, Subscription
from laravel_queue_exporter.collectors.base.facts import QueueSizes
from laravel_queue_exporter.collectors.base.health import Health
from laravel_queue_exporter.collectors.base.read_log import POLL
from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.collectors.redis_server.coverage import not_monitored
from laravel_queue_exporter.collectors.redis_server.safety import RedisHistory
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.readings import QueueCount, QueueKey
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.snapshot import RedisServerView, Report, Unseen

if TYPE_CHECKING:
    from laravel_queue_exporter.collectors.redis_server.readers import RedisServers

# Other data can fill the memory while the queues are idle.
_IDLE_INTERVALS = 2


class RedisServerCollector(Collector["RedisServers"]):
    """It has no `source_up`: its queues report an outage, and a server may refuse only INFO."""

    quiet = True

    def __init__(self, address: RedisAddress, context: CollectorContext) -> None:
        self.name = f"INFO on {address.server}"
        self.unseen_when_down = _subject(address.server)
        self._address = address
        self._context = context
        self._histories: dict[str, RedisHistory] = {}
        self._report = Report()

    def subscriptions(self) -> Iterable[Subscription[QueueSizes, "RedisServers"]]:
        return [Subscription(QueueSizes, self._address.server_identity, self._note_sizes)]

    def poll(self, run: Run["RedisServers"]) -> float:
        readings = run.read(run.reader.read)
        self._histories = {server: self._history_of(server) for server in readings}
        views: list[RedisServerView] = []
        unseen: list[Unseen] = []
        for server, reading in readings.items():
            history = self._histories[server]
            history.note_layout(run.reader.layout)
            if isinstance(reading, SourceError):
                unseen.append(Unseen(_subject(server), str(reading)))
                continue
            unseen += not_monitored(server, reading.info)
            if reading.took_over:
                history.note_new_primary()
            lost = history.losses.lost_jobs(reading.info, run.started, run.answered_at)
            views.append(history.observe(reading.info, lost, run.answered_at, watched=self._context.watched))
        if any(view.appendfsync == "unknown" and view.appendonly != "unknown" for view in views):
            unseen.append(
                Unseen(
                    f"The appendfsync setting is unknown for {self._address.server}",
                    "The CONFIG command is blocked. Nothing else needs it.",
                )
            )
        self._report = Report(redis_servers=tuple(views), unseen=tuple(unseen))
        # There is one of these for a whole server, so it keeps its pace however crowded that is.
        if run.idle:
            return run.pacer.next_idle_poll(run.started, _IDLE_INTERVALS * run.pacer.interval)
        return run.started + run.pacer.interval

    def report(self) -> Report:
        return self._report

    def save(self, _health: Health) -> SavedState:
        recent = {server: history.save() for server, history in self._histories.items()}
        # Until the first answer, it is not known which of the saved servers are behind this address.
        return SavedState(recent_server_events=recent or self._context.saved.recent_server_events)

    def _note_sizes(self, run: Run["RedisServers"], sizes: QueueSizes) -> None:
        database = sizes.address.database if isinstance(sizes.address, RedisAddress) else 0
        if any(count.ready or count.reserved for count in sizes.counts.values()) and run.note_activity():
            run.wake(POLL)
        by_primary: dict[str, dict[QueueKey, QueueCount]] = defaultdict(dict)
        for queue, count in sizes.counts.items():
            by_primary[run.reader.primary_of(queue)][queue] = count
        for server, history in self._histories.items():
            history.losses.note_sizes(sizes.store, database, sizes.started, sizes.ended, by_primary[server])

    def _history_of(self, server: str) -> RedisHistory:
        saved = self._context.saved.recent_server_events.get(server)
        return self._histories.get(server) or RedisHistory(server, saved)


def _subject(server: str) -> str:
    return f"Eviction policy, memory and persistence are unknown for {server}"
