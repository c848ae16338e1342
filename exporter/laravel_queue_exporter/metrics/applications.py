"""The series that carry the user's labels. Alerts take the labels from them, by both paths."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from laravel_queue_exporter.metrics.metric import PREFIX, Metric, Sample
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import ApplicationView, Report, Snapshot

_Pairs = Iterable[tuple[str, str]]


def applications_report(settings: Settings) -> Report:
    """A placeholder is left out, because the applications that are discovered take its place."""
    named = (application for application in settings.applications if application.named)
    return Report(applications=tuple(ApplicationView(app.name, dict(app.labels)) for app in named))


def _labels_by_application(snapshot: Snapshot) -> dict[str, Mapping[str, str]]:
    """An application that was discovered by its prefix has a source, and no labels."""
    labels: dict[str, Mapping[str, str]] = {source.application: {} for source in snapshot.sources}
    return labels | {view.application: view.labels for view in snapshot.applications}


def _applications(snapshot: Snapshot) -> Iterator[Sample]:
    for application, labels in _labels_by_application(snapshot).items():
        yield _sample(application, labels.items())


def _servers(snapshot: Snapshot) -> Iterator[Sample]:
    labels = _labels_by_application(snapshot)
    users: dict[str, set[str]] = defaultdict(set)
    for source in snapshot.sources:
        users[source.server].add(source.application)
    for view in snapshot.redis_servers:
        # No source names a cluster's other primaries, so any application may be using them.
        if view.server not in users:
            users[view.server] = set(labels)
    for server, applications in users.items():
        first, *others = [labels[name].items() for name in applications] or [{}.items()]
        yield _sample(server, set(first).intersection(*others))


def _sample(name: str, labels: _Pairs) -> Sample:
    return (name, *chain.from_iterable(sorted(labels))), 1


APPLICATION_INFO = Metric(
    PREFIX + "application_info",
    "The labels that the config file gives the application. The value is always 1.",
    ("application",),
    _applications,
)
SERVER_INFO = Metric(
    PREFIX + "server_info",
    "The labels that all applications on the server have in common. The value is always 1.",
    ("server",),
    _servers,
)

APPLICATION_METRICS = (APPLICATION_INFO, SERVER_INFO)
