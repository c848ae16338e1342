"""The `serve` command."""

import click

from laravel_queue_exporter.cli.logs import start_logging
from laravel_queue_exporter.cli.options import daemon_options, option, settings_of, source_options


@click.command()
@source_options
@daemon_options
@option(
    "--log-format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    show_default=True,
)
@option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
    show_default=True,
)
@click.pass_context
def serve(context: click.Context, /, log_format: str, log_level: str, **_: object) -> None:
    """Watch the queues and serve /metrics.

    The settings are reloaded on SIGHUP, and after a deploy to an app's folder.
    """
    start_logging(log_format, log_level)
    settings = settings_of(context)
    from laravel_queue_exporter.daemon import service

    service.serve(settings, lambda: settings_of(context))
