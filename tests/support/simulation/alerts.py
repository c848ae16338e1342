"""Readings in, alerts out, on a stepped clock.

A story is a function from the seconds since its start to the report that its collectors would give then.
"""

from dataclasses import replace

from laravel_queue_exporter.alerting.tracker import AlertTracker
from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.failure_counts import FailureHistory
from laravel_queue_exporter.collectors.horizon.apps import HorizonApp
from laravel_queue_exporter.collectors.horizon.readings import Processes
from laravel_queue_exporter.collectors.horizon.state import HorizonTracker
from laravel_queue_exporter.collectors.queues.report import report_store
from laravel_queue_exporter.collectors.redis_server.safety import RedisHistory
from laravel_queue_exporter.daemon.snapshots import snapshot_of
from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.model.alert_rules import AlertRules
from laravel_queue_exporter.model.horizon import MasterView, SavedHorizon, SupervisorView
from laravel_queue_exporter.model.notifications import SavedAlerts
from laravel_queue_exporter.model.readings import FailedJobsReading, Failure, QueueKey
from laravel_queue_exporter.model.settings import Limits, Settings
from laravel_queue_exporter.model.snapshot import Report, SourceView
from laravel_queue_exporter.model.workers import WorkerGroup
from tests.support.laravel.payloads import JOB_CLASS
from tests.support.simulation.clock import START
from tests.support.simulation.counts import observe
from tests.support.simulation.locks import Watched
from tests.support.simulation.store import SimulatedStore, new_state

MINUTE, HOUR = 60, 3600
STEP = 10
_SERVER = "redis:6379"


class Fired:
    """Every incident that opened, with its first notification. Names leave out `LaravelQueue`."""

    def __init__(self):
        self.notifications = []

    def __getitem__(self, name):
        (notification,) = (each for each in self.notifications if each.name == f"LaravelQueue{name}")
        return notification

    def text(self, name):
        return f"{self[name].summary} {self[name].fix}"

    def names(self, *severities):
        chosen = (each for each in self.notifications if not severities or each.severity in severities)
        return sorted(each.name.removeprefix("LaravelQueue") for each in chosen)


def fired(*stories, seconds=30 * MINUTE, overrides=()):
    settings = Settings(applications=(), alert_rules=AlertRules(overrides=overrides))
    tracker, result, firing = AlertTracker(settings, SavedAlerts(), "monitor", START), Fired(), {}
    for at in range(0, seconds + 1, STEP):
        snapshot = replace(snapshot_of([story(at) for story in stories]), generated_at=START + at)
        tracker.observe(snapshot, samples_of(snapshot), "http://monitor")
        before = firing
        firing = {each.fingerprint: each.problem for each in tracker.alerts if each.problem.state == "firing"}
        result.notifications += [problem for key, problem in firing.items() if key not in before]
    return result


def queues(count_at, *, held=lambda _: (), others=lambda _: {}, driver="redis", notes=None, **options):
    """`count_at` and `held` give the default queue's count and leases, and `others` more counts by name."""
    state = new_state(driver, **({"retry_after": 90} | options))

    def story(at):
        if notes:
            state.note_workers(lambda _: [notes(at)])
        more = {QueueKey("", name): (count, ()) for name, count in others(at).items()}
        observe(state, at, count_at(at), *held(at), more=more)
        return replace(report_store(state, watched=True), sources=(source_view(driver),))

    story.state = state
    return story


def runs(*reservations, driver="redis", lease=90, **options):
    """One queue with these `Run`s, watched as closely as the daemon watches it."""
    store = SimulatedStore(driver, reservations, lease=lease, retry_after=lease, **options)
    return lambda at: report_store(store.run_until(at).state, watched=True)


def under_horizon(processes_at, count_at, **options):
    """`processes_at` gives the result of `master()`, or None while there is none."""
    saved = SavedHorizon(application="shop", configured_as="shop", prefix="shop_horizon:")
    horizon = HorizonTracker(saved, LabelCaps(Limits()), watched=True)
    store = queues(count_at, notes=lambda _: horizon.worker_facts(fresh=True), **options)

    def story(at):
        masters, supervisors = processes_at(at) or ((), ())
        processes = Processes(at=START + at, masters=masters, supervisors=supervisors)
        horizon.supervisors.observe(processes, work_stranded=horizon.work_stranded)
        report = store(at)
        horizon.note_app(HorizonApp("shop", "shop", tuple(store.state.ownership.owners), report.queues))
        return replace(report, horizon=(horizon.view(),))

    return story


def master(state="running", name="web-1-aaaa"):
    """With one supervisor, of the default queue, unless its state is `no_supervisors`."""
    view = MasterView(
        name=name, state=state, environment="staging", heartbeat_age_seconds=0, clock_skew_seconds=0
    )
    if state == "no_supervisors":
        return (view,), ()
    pool = WorkerGroup(connection="redis", queues=("default",), timeout=60, processes=2)
    return (view,), (SupervisorView(name="main", master=name, state=state, pools=(pool,)),)


def failed_jobs(new_at, *, stored=lambda _: 50, reason="exception", table=None):
    """`new_at` gives the number of rows since the last step."""
    history = FailureHistory("shop", LabelCaps(Limits()), None)
    failure = Failure(connection="redis", queue="default", job_class=JOB_CLASS, reason=reason)

    def story(at):
        reading = FailedJobsReading(stored=stored(at), failures=(failure,) * new_at(at), queues=frozenset())
        return Report(failed_jobs=(replace(history.observe(reading, START + at), table=table),))

    return story


def redis_info(info_at, lost_at=lambda _: 0):
    history = RedisHistory(_SERVER, None)
    return lambda at: Report(
        redis_servers=(history.observe(info_at(at), lost_at(at), START + at, watched=True),)
    )


def endless_lock(key, **queue):
    """A lock with no expiry, beside one queue whose view has these fields."""
    watched = Watched(key)

    def story(_):
        watched.run(STEP, lambda _: [queue])
        return Report(locks=(watched.view,))

    return story


def source_view(connection):
    return SourceView(
        application="shop",
        connection=connection,
        server=_SERVER,
        source="queues",
        up=True,
        error=None,
        last_success_at=None,
        poll_seconds=None,
    )
