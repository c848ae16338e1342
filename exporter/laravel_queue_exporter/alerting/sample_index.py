"""Looks up what belongs to one alert in a set of samples."""

from collections import defaultdict
from functools import cached_property

from laravel_queue_exporter.alerting.alert import Alert
from laravel_queue_exporter.alerting.evidence import Labels
from laravel_queue_exporter.metrics.applications import APPLICATION_METRICS
from laravel_queue_exporter.metrics.metric import Samples, Series
from laravel_queue_exporter.metrics.monitor import SOURCE_UP


class SampleIndex:
    """Each index is built once, because every application may alert at the same time."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self._values: dict[Alert, Series] = {}
        self._sources: dict[tuple[str, ...], dict[tuple[str, ...], Series]] = {}

    def values(self, alert: Alert) -> Series:
        if alert not in self._values:
            self._values[alert] = alert.values(self.samples)
        return self._values[alert]

    def labels(self, alert: Alert, identity: tuple[str, ...], last: Labels | None = None) -> dict[str, str]:
        """The identity labels, then the user's.

        The `last` labels stand while the application or server is missing, or the alert would page anew.
        """
        labels = dict(zip(alert.identity, identity, strict=True))
        owner = alert.info.labels[0]
        return labels | dict(self._infos.get((owner, labels[owner]), last or {}))

    def sources(self, alert: Alert, labels: Labels) -> Series:
        """The `source_up` series that the alert depends on."""
        if alert.source is None:
            return {}
        names = ("source", *alert.source_labels)
        if names not in self._sources:
            indexes = [SOURCE_UP.labels.index(name) for name in names]
            groups = self._sources[names] = defaultdict(dict)
            for series, value in self.samples[SOURCE_UP.name].items():
                groups[tuple([series[index] for index in indexes])][series] = value
        place = [labels[name] for name in alert.source_labels]
        found = (self._sources[names].get((kind, *place)) for kind in alert.source_kinds)
        return next(filter(None, found), {})

    @cached_property
    def _infos(self) -> dict[tuple[str, str], Labels]:
        return {
            (metric.labels[0], series[0]): metric.labels_of(series)
            for metric in APPLICATION_METRICS
            for series in self.samples[metric.name]
        }
