"""The `laravel-queue-exporter` command."""

import signal
import sys

_BAD_INPUT = 2


def main() -> None:
    if sys.argv[1:2] == ["serve"]:
        # Before any import that takes time. A reload that comes early waits until the daemon can do it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    from laravel_queue_exporter.cli.group import commands
    from laravel_queue_exporter.cli.logs import start_logging, tell_mistake
    from laravel_queue_exporter.model.errors import UserError

    start_logging()
    try:
        commands()
    except UserError as error:
        tell_mistake(error)
        raise SystemExit(_BAD_INPUT) from None
