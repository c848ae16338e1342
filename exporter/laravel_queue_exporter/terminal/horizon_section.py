"""The part of the status report on horizon."""

from collections.abc import Iterator

from rich.console import RenderableType

from laravel_queue_exporter.model.snapshot import Snapshot


def horizon_section(_snapshot: Snapshot) -> Iterator[RenderableType]:
    yield from ()
