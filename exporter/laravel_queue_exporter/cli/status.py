"""The `status` command."""

import logging
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from laravel_queue_exporter.cli.options import (
    client_given,
    client_options,
    format_option,
    option,
    settings_of,
    source_given,
    source_options,
)

if TYPE_CHECKING:
    from laravel_queue_exporter.model.settings import Settings
    from laravel_queue_exporter.model.snapshot import Snapshot


@click.command()
@source_options
@client_options
@format_option
@option("--watch", is_flag=True, help="Keep updating until Ctrl-C.")
@click.pass_context
def status(context: click.Context, /, form: str, *, watch: bool, **_: object) -> None:
    """Show the queues, their leases and their problems.

    Exits with 1 if a problem is critical and not silenced, and with 2 if nothing can be read.
    """
    ask_daemon = _daemon_feed(context)
    from laravel_queue_exporter.cli import status_feeds
    from laravel_queue_exporter.terminal.status_output import keep_showing, show

    # The report already shows everything that would be logged.
    logging.getLogger("laravel_queue_exporter").setLevel(logging.ERROR)
    if watch:
        with (
            nullcontext(ask_daemon) if ask_daemon else status_feeds.local_monitor(_settings(context)) as feed
        ):
            keep_showing(feed, as_json=form == "json")
        return
    snapshot = ask_daemon() if ask_daemon else status_feeds.run_once(_settings(context))
    show(snapshot, as_json=form == "json")
    _exit_with_status(context, snapshot)


def _daemon_feed(context: click.Context) -> "Callable[[], Snapshot] | None":
    given = client_given(context)
    if "url" not in given:
        if typed := [each.origin for each in given.values() if each.on_command_line]:
            raise click.UsageError(f"{typed[0]} needs --url.")
        return None
    if source_given(context):
        if given["url"].on_command_line:
            raise click.UsageError("--url reads a running daemon, so it takes no source options.")
        return None
    from laravel_queue_exporter.cli.status_feeds import DaemonClient

    return DaemonClient(given).ask


def _settings(context: click.Context) -> "Settings":
    """`status` sends no alerts, so it must work without the receivers' secrets."""
    return settings_of(context, receivers=False)


def _exit_with_status(context: click.Context, snapshot: "Snapshot") -> None:
    if not any(source.up for source in snapshot.sources):
        causes = [f"{source.server}: {source.error}" for source in snapshot.sources]
        causes = causes or [unseen.why for unseen in snapshot.unseen if unseen.why.startswith("the table")]
        click.echo(f"Nothing could be read. {'; '.join(dict.fromkeys(causes))}", err=True)
        context.exit(2)
    unsilenced = (problem for problem in snapshot.problems if problem.state != "silenced")
    context.exit(1 if any(problem.severity == "critical" for problem in unsilenced) else 0)
