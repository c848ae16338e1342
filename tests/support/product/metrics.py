"""Reading the text of /metrics."""

from prometheus_client.parser import text_string_to_metric_families

_PREFIX = "laravel_queue_"


class Metrics:
    """One scrape. Names may leave out `laravel_queue_`, and labels need only be a subset."""

    def __init__(self, text):
        self.text = text
        self.samples = [
            sample for family in text_string_to_metric_families(text) for sample in family.samples
        ]

    def __repr__(self):
        return "\n".join(line for line in self.text.splitlines() if not line.startswith("#"))

    def find(self, name, /, **labels):
        return [
            sample
            for sample in self.samples
            if sample.name in {name, _PREFIX + name} and labels.items() <= sample.labels.items()
        ]

    def value(self, name, /, **labels):
        """The value of the one series that matches, or None when there is none."""
        samples = self.find(name, **labels)
        assert len(samples) <= 1, f"{name} {labels} matches several series: {samples}"
        return samples[0].value if samples else None

    def total(self, name, /, **labels):
        """The sum of the series that match; 0 when there are none."""
        return sum(sample.value for sample in self.find(name, **labels))
