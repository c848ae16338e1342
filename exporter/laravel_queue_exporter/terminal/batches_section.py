"""The part of the status report on batches."""

from collections.abc import Iterator

from rich.console import RenderableType

from laravel_queue_exporter.model.snapshot import Snapshot


def batches_section(_snapshot: Snapshot) -> Iterator[RenderableType]:
    yield from ()
