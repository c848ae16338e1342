"""The `demo` command."""

import click

from laravel_queue_exporter.cli.options import listen_option, option


@click.command()
@listen_option
@option(
    "--redis",
    "on_redis",
    is_flag=True,
    help="Keep the queues in a private redis-server rather than in SQLite.",
)
def demo(listen: str, *, on_redis: bool) -> None:
    """Watch a simulated Laravel app. Needs no server and no PHP."""
    from laravel_queue_exporter.demo.introduction import introduction
    from laravel_queue_exporter.demo.run import run_demo
    from laravel_queue_exporter.model.errors import SettingsError
    from laravel_queue_exporter.settings.addresses import parse_listen

    try:
        address = parse_listen(listen)
    except SettingsError as error:
        raise SettingsError(f"--listen: {error}") from None
    run_demo(
        address, on_redis=on_redis, when_started=lambda at: click.echo(introduction(at, on_redis=on_redis))
    )
