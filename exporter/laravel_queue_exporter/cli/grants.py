"""The `grants` command."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from laravel_queue_exporter.cli.options import option, settings_of, source_options

if TYPE_CHECKING:
    from laravel_queue_exporter.model.settings import Settings


@click.command()
@source_options
@option(
    "--user",
    metavar="NAME",
    default="queue_monitor",
    envvar="LQE_GRANTS_USER",
    show_default=True,
    help="The exporter's own user. Never give the app's user: the Redis rule removes its other permissions.",
)
@option(
    "--with-config",
    is_flag=True,
    help="Allow Redis's CONFIG GET, to read appendfsync. It also reveals the server's password.",
)
@click.pass_context
def grants(context: click.Context, /, user: str, *, with_config: bool, **_: object) -> None:
    """Print the minimum permissions that the settings need.

    These are a Redis ACL, SQL grants and an IAM policy. No server is contacted.
    """
    from laravel_queue_exporter.grants.redis import redis_grants
    from laravel_queue_exporter.grants.sql import sql_grants
    from laravel_queue_exporter.grants.sqs import sqs_grants

    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,32}", user) or user == "default":
        raise click.BadParameter(
            "use up to 32 letters, digits, _, . and -. Do not use Redis's user `default`", param_hint="--user"
        )
    settings = settings_of(context, receivers=False)
    parts = [
        *redis_grants(settings.applications, user, with_config=with_config),
        *sql_grants(settings.applications, user),
    ]
    if queues := list(_sqs_queues(settings)):
        parts.append(sqs_grants(queues))
    click.echo("\n\n".join(map(str, parts)) or "# Nothing in these settings needs a permission.")


def _sqs_queues(settings: "Settings") -> Iterator[tuple[str, str | None]]:
    from laravel_queue_exporter.laravel.queue_owners import configured_queues
    from laravel_queue_exporter.laravel.sqs_names import queue_url
    from laravel_queue_exporter.model.addresses import SqsAddress

    for connection in (each for application in settings.applications for each in application.connections):
        if isinstance(address := connection.address, SqsAddress):
            for name in configured_queues(connection):
                yield queue_url(address, name), address.region
