"""The `laravel-queue-exporter` command."""

import logging
import time

import click

from laravel_queue_exporter import __version__
from laravel_queue_exporter.cli.check_config import check_config
from laravel_queue_exporter.cli.demo import demo
from laravel_queue_exporter.cli.serve import serve
from laravel_queue_exporter.cli.status import status
from laravel_queue_exporter.model.errors import UserError

_BAD_INPUT = 2


@click.group(
    commands=[serve, status, demo, check_config], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, prog_name="laravel-queue-exporter")
def commands() -> None:
    """Watch Laravel queues from outside the app, and catch jobs that outlive retry_after."""


def main() -> None:
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ")
    logging.getLogger("laravel_queue_exporter").setLevel(logging.INFO)
    try:
        commands()
    except UserError as error:
        click.echo(str(error), err=True)
        raise SystemExit(_BAD_INPUT) from None
