"""The `laravel-queue-exporter` command."""

import signal
import sys

_EXIT_BAD_INPUT = 2


def main() -> None:
    if sys.argv[1:2] == ["serve"]:
        # Block SIGHUP before the slow imports, so that an early reload waits until the daemon is ready.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    from laravel_queue_exporter.cli.group import commands
    from laravel_queue_exporter.cli.logs import print_error, start_logging
    from laravel_queue_exporter.model.errors import UserError

    start_logging()
    try:
        commands()
    except UserError as error:
        print_error(error)
        raise SystemExit(_EXIT_BAD_INPUT) from None
