"""Collects the Horizons of one Redis database."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from laravel_queue_exporter.collectors.base.collector import Collector, CollectorContext, Source, Subscription
from laravel_queue_exporter.collectors.base.facts import ANYONE, ScannedKeys, StoreFacts, WorkersByApplication
from laravel_queue_exporter.collectors.base.health import Health
from laravel_queue_exporter.collectors.base.observed_time import ObservedTime
from laravel_queue_exporter.collectors.base.parts import join_reports, join_saved
from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.collectors.base.store_keys import key_for_user
from laravel_queue_exporter.collectors.horizon.apps import HorizonApp
from laravel_queue_exporter.collectors.horizon.discovery import HorizonDiscovery
from laravel_queue_exporter.collectors.horizon.instance import HorizonInstance
from laravel_queue_exporter.collectors.horizon.readers.database import HorizonDatabase
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.hash_tags import forms_of
from laravel_queue_exporter.model.horizon import SavedHorizon
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.settings import Application
from laravel_queue_exporter.model.snapshot import Report, SourceKind, Unseen

# The first polls follow each other quickly, since the queues' owners are not known yet.
_QUICK_POLLS = 3
_IDLE_INTERVALS, _MAX_IDLE_SECONDS = 6, 600


def key_of(address: RedisAddress) -> str:
    return key_for_user(address.store_identity(), address.username)


class HorizonCollector(Collector[HorizonDatabase]):
    """Reports nothing for an application whose Horizon is neither configured nor found."""

    def __init__(
        self,
        address: RedisAddress,
        applications: Sequence[Application],
        context: CollectorContext,
        *,
        scans: bool,
    ) -> None:
        self._address = address
        self._key = key_of(address)
        self._applications = {app.name: app for app in applications}
        self._context = context
        self._discovery = HorizonDiscovery(applications, context, scans=scans)
        self._configured = [app.name for app in applications if app.horizon]
        self._given_prefixes = {
            app.name: app.horizon.prefix
            for app in context.settings.applications
            if app.horizon and app.horizon.prefix is not None
            if app.horizon.address.store_identity() == address.store_identity()
        }
        self._instances: dict[str, HorizonInstance] = {}  # By application.
        # A `source_up` stays once it has been shown: an alert whose source has vanished never resolves.
        self._shown: set[tuple[str, SourceKind]] = {(name, "horizon") for name in self._configured}
        self._refused_a_prefix = False
        self._polls = 0
        self._observed = ObservedTime()
        self.name = f"Horizon on {address.server}"
        self.quiet = not self._configured

    def subscriptions(self) -> Iterable[Subscription[ScannedKeys, HorizonDatabase]]:
        return [Subscription(ScannedKeys, self._address.store_identity(), self._discovery.note_keys)]

    def start(self, run: Run[HorizonDatabase]) -> None:
        """Adds the saved Horizons that the settings still allow, and those that the settings give."""
        given = self._given_prefixes
        discovers = any(c.prefix is None for app in self._applications.values() for c in app.connections)
        for key, saved in self._context.saved.horizon.items():
            ours = saved.configured_as in self._applications if saved.configured_as else discovers
            owner = next((name for name, prefix in given.items() if saved.prefix in forms_of(prefix)), None)
            as_given = owner == saved.application or (owner is None and saved.application not in given)
            if key == f"{self._key} {saved.prefix}" and ours and as_given:
                self._add(run, saved)
        for name in given.keys() & self._applications.keys() - self._instances.keys():
            self._add(run, SavedHorizon(application=name, configured_as=name, prefix=given[name]))

    def poll(self, run: Run[HorizonDatabase]) -> float:
        apps, polled, observed = self._apps(), self._instances, self._observed.take()
        for name, instance in polled.items():
            instance.poll(run, apps.get(name), observed)
        self._instances = {
            name: each
            for name, each in polled.items()
            if name in self._given_prefixes or not each.supervisors.forgotten
        }
        self._follow_hash_tags(run)
        self._discover(run, apps)
        for name, instance in self._instances.items():
            if instance is not polled.get(name):
                instance.poll(run, apps.get(name), observed)
        if run.read_seconds is None:
            run.read(run.reader.ping)  # With no Horizon to read or search for, nothing else shows an outage.
        self._post_workers(run, fresh=True)
        self._polls += 1
        return self._observed.note_polled(run.started, self._next_poll(run))

    def _next_poll(self, run: Run[HorizonDatabase]) -> float:
        if run.idle:
            intervals = _IDLE_INTERVALS if self._instances else self.idle_intervals
            return run.pacer.next_poll(run.started, intervals, _MAX_IDLE_SECONDS)
        if self._polls <= _QUICK_POLLS:
            return run.started + min(run.pacer.interval, 1)
        # On a crowded server only the search slows down, since a second run must be caught while it lasts.
        return run.started + (run.pacer.interval if self._instances else run.pacer.period())

    def note_failure(self, run: Run[HorizonDatabase]) -> float:
        self._post_workers(run, fresh=False)
        return 0

    def sources(self) -> Iterable[Source]:
        return [Source(name, "", self._address.server, kind) for name, kind in sorted(self._shown)]

    def report(self) -> Report:
        apps = self._apps() if self._instances else {}
        report = join_reports(
            [self._instances[name].report(apps.get(name)) for name in sorted(self._instances)]
        )
        return replace(report, unseen=(*self._not_found(), *report.unseen))

    def save(self, _health: Health) -> SavedState:
        return join_saved([instance.save(self._key) for instance in self._instances.values()])

    def _post_workers(self, run: Run[HorizonDatabase], *, fresh: bool) -> None:
        facts = {name: instance.worker_facts(fresh=fresh) for name, instance in self._instances.items()}
        run.post(f"horizon {self._key}", WorkersByApplication(facts))

    def _not_found(self) -> Iterator[Unseen]:
        server, advice = self._address.server, "set its `prefix` in the config file"
        if self._refused_a_prefix and (not self._instances or self._apps().keys() - self._instances.keys()):
            why = (
                f"The Redis user is not allowed to read some keys. If they are Horizon's, {advice}. "
                "Then run `grants` again."
            )
            yield Unseen(f"Horizon may have been missed on {server}", why)
        for name in self._configured:
            if name not in self._instances:
                yield Unseen(
                    f"Horizon is not monitored for {name}",
                    f"It was not found on {server}. If it is there, {advice}.",
                )

    def _add(self, run: Run[HorizonDatabase], saved: SavedHorizon) -> None:
        instance = HorizonInstance(saved, run.reader.keys_under(saved.prefix), self._context)
        others = {name: each for name, each in self._instances.items() if each.prefix != saved.prefix}
        self._instances = others | {saved.application: instance}
        kinds: list[SourceKind] = ["horizon", "failed_jobs"] if instance.counts_failures else ["horizon"]
        self._shown |= {(saved.application, kind) for kind in kinds}

    def _follow_hash_tags(self, run: Run[HorizonDatabase]) -> None:
        """On a cluster, a prefix that was given means the form of it that had a master last."""
        for name, instance in self._instances.items():
            forms = forms_of(self._given_prefixes[name]) if name in self._given_prefixes else ()
            if run.reader.clustered and len(forms) > 1 and not instance.supervisors.has_master:
                ages = run.read(partial(run.reader.prefixes.heartbeat_ages, forms))
                if (prefix := min(ages, key=ages.__getitem__, default=instance.prefix)) != instance.prefix:
                    self._add(run, SavedHorizon(application=name, configured_as=name, prefix=prefix))

    def _discover(self, run: Run[HorizonDatabase], apps: dict[str, HorizonApp]) -> None:
        given, known = self._given_prefixes, self._instances
        # An application whose Horizon has gone may have moved it to another prefix.
        settled = {*given, *(name for name, instance in known.items() if instance.supervisors.has_master)}
        unsettled = [app for name, app in apps.items() if name not in settled]
        taken = {
            *(form for prefix in given.values() for form in forms_of(prefix)),
            *(instance.prefix for name, instance in known.items() if name in apps),
        }
        in_use = {instance.prefix for instance in known.values()}
        for prefix, app in self._discovery.find(run, unsettled, taken):
            if app.name not in apps and (prefix in in_use or app.name in self._instances):
                continue
            if app.name in self._instances:
                heartbeat_ages = run.read(partial(run.reader.prefixes.heartbeat_ages, [prefix]))
                if heartbeat_ages.get(prefix) != 0:
                    continue
            self._add(run, SavedHorizon(application=app.name, configured_as=app.configured_as, prefix=prefix))
        self._refused_a_prefix = run.reader.prefixes.found_forbidden

    def _apps(self) -> dict[str, HorizonApp]:
        def new_app(name: str, configured_as: str) -> HorizonApp:
            given = self._applications.get(configured_as)
            return HorizonApp(
                name, configured_as, foreign_connections=_off_redis(given) if given else frozenset()
            )

        apps = {name: new_app(name, name) for name, app in self._applications.items() if app.named}
        for store in self._context.shared.facts(StoreFacts, [*self._applications, ANYONE]):
            for owner in store.owners:
                address = owner.connection.address
                if isinstance(address, RedisAddress) and (
                    owner.configured_as in self._applications
                    or (not owner.configured_as and key_of(address) == self._key)
                ):
                    app = apps.get(owner.application) or new_app(owner.application, owner.configured_as)
                    apps[app.name] = app.with_connection(owner, store)
        return apps


def _off_redis(application: Application) -> frozenset[str]:
    names = {each.name for each in application.connections if not isinstance(each.address, RedisAddress)}
    return application.foreign_connections | names
