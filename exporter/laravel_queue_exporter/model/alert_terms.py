"""What the config file may set for each alert. `alerting` fills this in, as `settings` cannot import it."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class AlertTerms:
    """An alert's own labels, and the unit of its threshold. The unit is None if it has no threshold."""

    labels: tuple[str, ...]
    unit: str | None


# The terms of every alert, by the alert's name.
Vocabulary = Mapping[str, AlertTerms]
