"""Exceptions that are raised while an alert is put into words, and how they are shown."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from laravel_queue_exporter.metrics.monitor import source_labels
from laravel_queue_exporter.model.snapshot import Snapshot, SourceView

log = logging.getLogger(__name__)

# An error text for each source, by the label values of its `source_up` series.
Faults = Mapping[tuple[str, ...], str]


class FaultLog:
    """Logs one traceback for each alert name and exception type, because every evaluation repeats it."""

    def __init__(self) -> None:
        self._logged: set[str] = set()

    def record(self, alert_name: str, error: Exception) -> str:
        """Returns a text for users. It leaves out the exception's message, which could hold job data."""
        text = (
            f"the exporter failed to describe {alert_name} ({type(error).__name__}). "
            "Report this bug, with the traceback from the exporter's log."
        )
        if text not in self._logged:
            self._logged.add(text)
            log.error(
                "Cannot describe %s. The alert goes on without its details.", alert_name, exc_info=error
            )
        return text


def mark_sources_down(snapshot: Snapshot, faults: Faults) -> Snapshot:
    """Shows each source in `faults` as down. A source that is already down keeps its own error.

    The source's figures stay, so that Prometheus can fire the alert too. Publish the result, but do not
    evaluate it: a source that is down would stop all of its alerts from resolving.
    """

    def marked(source: SourceView) -> SourceView:
        error = faults.get(source_labels(source))
        return replace(source, up=False, error=error) if error and source.up else source

    return replace(snapshot, sources=tuple(map(marked, snapshot.sources)))
