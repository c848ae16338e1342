"""The `serve` command."""

import click

from laravel_queue_exporter.cli.options import daemon_options, settings_of, source_options


@click.command()
@source_options
@daemon_options
@click.pass_context
def serve(context: click.Context, /, **_: object) -> None:
    """Watch the queues and serve /metrics.

    SIGHUP reloads the settings. So does a deploy to an app's folder.
    """
    settings = settings_of(context)
    from laravel_queue_exporter.daemon import service

    service.serve(settings, lambda: settings_of(context))
