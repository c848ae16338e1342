"""The `status` command."""

import logging
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from laravel_queue_exporter.cli.options import settings_of, source_given, source_options

if TYPE_CHECKING:
    from laravel_queue_exporter.model.settings import Settings
    from laravel_queue_exporter.model.snapshot import Snapshot


@click.command()
@source_options
@click.option(
    "--url", metavar="DAEMON", envvar="LQE_URL", show_envvar=True, help="Ask a running daemon instead."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json"]),
    default="text",
    envvar="LQE_FORMAT",
    show_envvar=True,
)
@click.option(
    "--watch", is_flag=True, envvar="LQE_WATCH", show_envvar=True, help="Keep it live until Ctrl-C."
)
@click.pass_context
def status(context: click.Context, /, url: str | None, form: str, *, watch: bool, **_: object) -> None:
    """Show the queues, their leases and their problems.

    Exits with 1 if a problem is critical and not silenced, and with 2 if nothing can be read.
    """
    if url and source_given(context):
        if context.get_parameter_source("url") is ParameterSource.COMMANDLINE:
            raise click.UsageError("--url reads a running daemon, so it takes no source options.")
        url = None
    from laravel_queue_exporter.cli import status_feeds
    from laravel_queue_exporter.terminal.status_output import keep_showing, show

    # The report says all that the log would.
    logging.getLogger("laravel_queue_exporter").setLevel(logging.ERROR)
    if watch:
        with status_feeds.of_daemon(url) if url else status_feeds.of_sources(_settings(context)) as feed:
            keep_showing(feed, as_json=form == "json")
        return
    snapshot = status_feeds.ask_daemon(url) if url else status_feeds.look_once(_settings(context))
    show(snapshot, as_json=form == "json")
    _exit_on_trouble(context, snapshot)


def _settings(context: click.Context) -> "Settings":
    """It sends nothing, so it must work without the pager's key."""
    return settings_of(context, receivers=False)


def _exit_on_trouble(context: click.Context, snapshot: "Snapshot") -> None:
    if not any(source.up for source in snapshot.sources):
        causes = [f"{source.server}: {source.error}" for source in snapshot.sources]
        causes = causes or [unseen.why for unseen in snapshot.unseen if unseen.why.startswith("the table")]
        click.echo(f"Nothing could be read. {'; '.join(dict.fromkeys(causes))}", err=True)
        context.exit(2)
    context.exit(int(any(p.severity == "critical" and p.state != "silenced" for p in snapshot.problems)))
