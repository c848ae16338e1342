"""What the config file may say of each alert. The catalogue fills this in, as settings cannot import it."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class AlertTerms:
    """An alert's own labels, and the unit of its threshold. None: it has no threshold."""

    labels: tuple[str, ...]
    unit: str | None


# By the alert's name.
Vocabulary = Mapping[str, AlertTerms]
