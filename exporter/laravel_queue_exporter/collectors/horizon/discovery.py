"""Works out which Horizon in a Redis database belongs to which application."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.facts import ScannedKeys, StoreFacts, all_answered
from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.collectors.horizon.apps import (
    HorizonApp,
    application_of_horizon,
    default_prefixes,
    is_named_after,
)
from laravel_queue_exporter.collectors.horizon.readers.database import HorizonDatabase
from laravel_queue_exporter.collectors.horizon.supervisors import FORGET_SECONDS
from laravel_queue_exporter.model.settings import Application

_SCAN_STEPS_PER_SECOND = 4
_SCAN_STEPS_OF_A_SINGLE_RUN = 1000
_MAX_SAMPLED_QUEUES = 3


class HorizonDiscovery:
    """Matches by name, then by the jobs that a Horizon has recorded. `scans`: no other collector scans."""

    def __init__(
        self, applications: Sequence[Application], context: CollectorContext, *, scans: bool
    ) -> None:
        self._applications = applications
        self._context = context
        self._scans = scans
        self._scanned = scans or not context.watched
        self._ownerless: set[str] = set()
        self._first = True

    def note_keys(self, run: Run[HorizonDatabase], scanned: ScannedKeys) -> None:
        run.reader.prefixes.offer(scanned.keys)
        self._scanned |= scanned.scan_ended

    def find(
        self, run: Run[HorizonDatabase], apps: Collection[HorizonApp], taken: Collection[str]
    ) -> list[tuple[str, HorizonApp]]:
        """The prefixes, other than `taken`, that belong to one of `apps` or are an app's only trace."""
        unnamed = next((app for app in self._applications if not (app.named or app.horizon)), None)
        if not apps and not unnamed:
            return []
        if self._scans:
            self._scan(run, apps)
        names = [name for app in apps for name in (*app.prefix_names, app.name)]
        names += [unnamed.name] if unnamed else []
        candidates = {*run.reader.prefixes.candidates, *(each for n in names for each in default_prefixes(n))}
        heartbeat_ages = run.read(partial(run.reader.prefixes.heartbeat_ages, candidates.difference(taken)))
        free = sorted(
            (each for each in heartbeat_ages if heartbeat_ages[each] < FORGET_SECONDS),
            key=heartbeat_ages.__getitem__,
        )

        found: dict[str, tuple[str, HorizonApp]] = {}
        for rule in (_by_redis_prefix, _by_name, partial(_by_jobs, run), self._as_the_only_one):
            for app in apps:
                if free and app.name not in found and (prefix := rule(app, free)) is not None:
                    found[app.name] = (prefix, app)
                    free.remove(prefix)
        return [*found.values(), *(self._on_their_own(free, unnamed).items() if unnamed else ())]

    def _scan(self, run: Run[HorizonDatabase], apps: Collection[HorizonApp]) -> None:
        configured = {app.name for app in self._applications if app.horizon}
        if any(app.name in configured or any(queue.backlog for queue in app.queues) for app in apps):
            paced = max(round(min(self._context.settings.interval, 10) * _SCAN_STEPS_PER_SECOND), 1)
            steps = paced if self._context.watched else _SCAN_STEPS_OF_A_SINGLE_RUN
            run.read(partial(run.reader.prefixes.scan, steps))
        elif self._first:
            run.read(run.reader.prefixes.scan_one_step)
        self._first = False

    def _as_the_only_one(self, app: HorizonApp, free: Sequence[str]) -> str | None:
        """Applies where the user said that Horizon is here, or named the one app that has no prefix yet."""
        application, *others = self._applications
        if others or len(free) > 1 or application.name != app.name or not self._settled:
            return None
        seeking = any(
            each.capabilities.has_prefixes and each.prefix is None for each in application.connections
        )
        return free[0] if application.horizon or (seeking and not self._apps_with_a_prefix()) else None

    def _on_their_own(self, free: Sequence[str], unnamed: Application) -> Mapping[str, HorizonApp]:
        """An idle app has no queue keys. A prefix must be unowned twice, so its queues are found first."""
        free_before, self._ownerless = self._ownerless, set(free) if self._settled else set()
        named = {app.name for app in self._context.settings.applications if app.named}
        taken = named | self._apps_with_a_prefix()
        return {
            prefix: HorizonApp(name, unnamed.name)
            for prefix in free
            if (prefix in free_before or not self._context.watched)
            and (name := application_of_horizon(prefix)) not in taken
        }

    @property
    def _settled(self) -> bool:
        return self._scanned and all_answered(self._context.shared.facts(StoreFacts))

    def _apps_with_a_prefix(self) -> set[str]:
        owners = (owner for store in self._context.shared.facts(StoreFacts) for owner in store.owners)
        return {owner.application for owner in owners if owner.connection.capabilities.has_prefixes}


def _by_redis_prefix(app: HorizonApp, free: Sequence[str]) -> str | None:
    return next((each for each in free for name in app.prefix_names if is_named_after(each, name)), None)


def _by_name(app: HorizonApp, free: Sequence[str]) -> str | None:
    return next((prefix for prefix in free if is_named_after(prefix, app.name)), None)


def _by_jobs(run: Run[HorizonDatabase], app: HorizonApp, free: Sequence[str]) -> str | None:
    uuids = [lease.uuid for queue in app.queues for lease in queue.leases[-1:] if lease.uuid]
    waiting = [place for queue, place in app.places() if queue.ready]
    uuids += run.read(partial(run.reader.newest_waiting, waiting[:_MAX_SAMPLED_QUEUES]))
    return run.read(partial(run.reader.prefixes.prefix_with_jobs, uuids[-2 * _MAX_SAMPLED_QUEUES :], free))
