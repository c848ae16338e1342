"""What the benchmarks that are programs of their own share: options, logs and the verdict."""

import contextlib
import signal
import sys
import tempfile
from pathlib import Path

import click

from tests.benchmarks.cost.rows import HEADER
from tests.benchmarks.cost.run import temporary_folder
from tests.benchmarks.cost.stages import announce
from tests.support.product.cli import EXECUTABLE

executable_option = click.option(
    "--executable",
    type=click.Path(exists=True, dir_okay=False, executable=True, resolve_path=True),
    default=EXECUTABLE,
    show_default="this checkout's",
    help="The program to measure.",
)
logs_option = click.option(
    "--logs", type=click.Path(path_type=Path), help="Keep the logs in a new folder under this one."
)


@contextlib.contextmanager
def log_folder(parent):
    if parent:
        parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=parent)).resolve()
        announce(f"The logs are kept in {folder}")
        yield folder
    else:
        with temporary_folder() as folder:
            yield folder


def report(groups):
    """Prints each group of rows as it comes, and exits with 1 if a target was missed."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # The servers must go too.
    print(HEADER, flush=True)
    missed = False
    for rows in groups:
        print("\n".join(row.markdown() for row in rows), flush=True)
        missed |= any(row.met is False for row in rows)
    sys.exit(missed)


def by_name(counts, per=1):
    """A Counter as a note, largest first."""
    return ", ".join(f"{name} {count / per:.4g}" for name, count in counts.most_common())
