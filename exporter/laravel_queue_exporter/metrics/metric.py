"""What a metric is, and how its samples are taken from a snapshot."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from operator import add

from laravel_queue_exporter.model.snapshot import Snapshot

PREFIX = "laravel_queue_"

# Label values in the metric's order, and the value. None means unknown, and gives no sample.
# The user's labels can follow the metric's own, as names and values in turn.
Sample = tuple[tuple[str, ...], float | None]
Series = dict[tuple[str, ...], float]
# The key is the metric's full name.
Samples = Mapping[str, Series]
Merge = Callable[[float, float], float]


@dataclass(frozen=True, slots=True)
class Metric:
    """A gauge, or a counter if its name ends in `_total`."""

    name: str
    help: str
    labels: tuple[str, ...]
    samples: Callable[[Snapshot], Iterable[Sample]]
    # Merges samples with the same labels, such as those under `__other__`.
    merge: Merge = add

    @property
    def is_counter(self) -> bool:
        return self.name.endswith("_total")

    def labels_of(self, series: tuple[str, ...]) -> dict[str, str]:
        own = len(self.labels)
        return dict(zip(self.labels + series[own::2], series[:own] + series[own + 1 :: 2], strict=True))

    def series(self, snapshot: Snapshot) -> Series:
        series: Series = {}
        for labels, value in self.samples(snapshot):
            if value is not None:
                series[labels] = self.merge(series[labels], value) if labels in series else float(value)
        return series
