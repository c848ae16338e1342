"""Writes the status, once or repeatedly."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec

from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.snapshot import Snapshot

_REFRESH_SECONDS = 0.5


def show(snapshot: Snapshot, *, as_json: bool, indent: int = 2) -> None:
    if as_json:
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(snapshot), indent=indent) + b"\n")
        sys.stdout.buffer.flush()
        return
    from rich.console import Console

    from laravel_queue_exporter.terminal.status_report import status_report

    Console().print(status_report(snapshot), crop=False)


def keep_showing(feed: Callable[[], Snapshot], *, as_json: bool) -> None:
    """Runs until Ctrl-C. It redraws a terminal. A pipe gets each new report, with JSON on one line."""
    with suppress(KeyboardInterrupt):
        if sys.stdout.isatty() and not as_json:
            _redraw(feed)
        for update in _updates(feed):
            if isinstance(update, Snapshot):
                show(update, as_json=as_json, indent=0)
            else:
                sys.stderr.write(f"{update}\n")


def _redraw(feed: Callable[[], Snapshot]) -> None:
    from rich.live import Live
    from rich.text import Text

    from laravel_queue_exporter.terminal.status_screen import StatusScreen

    with Live(screen=True, auto_refresh=False) as live:
        for update in _updates(feed):
            # Old figures must not stay on the screen as if they were current.
            live.update(StatusScreen(update) if isinstance(update, Snapshot) else Text(update), refresh=True)


def _updates(feed: Callable[[], Snapshot]) -> Iterator[Snapshot | str]:
    """Each new snapshot, or why there is none."""
    shown: object = None
    while True:
        update: Snapshot | str
        try:
            update = feed()
        except SourceError as error:
            update = str(error)
        if (identity := update.generated_at if isinstance(update, Snapshot) else update) != shown:
            shown = identity
            yield update
        time.sleep(_REFRESH_SECONDS)
