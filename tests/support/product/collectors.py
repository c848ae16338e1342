"""All the collectors of some settings, on real servers, with no scheduler."""

import time

from laravel_queue_exporter.collectors.base.clock import Clock
from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.counters import LabelCaps
from laravel_queue_exporter.collectors.base.runner import Signals
from laravel_queue_exporter.daemon.collector_set import CollectorSet
from laravel_queue_exporter.model.saved_state import SavedState


def open_collectors(settings, saved=None):
    context = CollectorContext(
        settings=settings, caps=LabelCaps(settings.limits), saved=saved or SavedState(), watched=True
    )
    return CollectorSet(context, Clock(time), Signals())
