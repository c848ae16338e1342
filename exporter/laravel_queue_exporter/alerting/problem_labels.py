"""Tells a problem's own labels from the user's. The config file refuses a name that could be either."""

from laravel_queue_exporter.alerting.catalogue import ALERTS
from laravel_queue_exporter.model.snapshot import Problem

# A test alert has only `receiver`.
_OWN = {"receiver", *(label for alert in ALERTS for label in alert.identity)}


def own_labels(problem: Problem) -> dict[str, str]:
    return {name: text for name, text in problem.labels.items() if name in _OWN}


def user_labels_text(problem: Problem) -> str:
    return ", ".join(f"{name}={text}" for name, text in problem.labels.items() if name not in _OWN)
