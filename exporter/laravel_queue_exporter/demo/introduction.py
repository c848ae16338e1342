"""The text that the demo prints first: what is happening, and what to try."""

import shlex
import shutil
import sys
from pathlib import Path

from laravel_queue_exporter.demo import scenario
from laravel_queue_exporter.model.quantities import duration
from laravel_queue_exporter.model.settings import Listen
from laravel_queue_exporter.settings.origins import describe_listen

_LOOPBACK_OF_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # noqa: S104 - nothing is bound here


def introduction(listen: Listen, *, on_redis: bool) -> str:
    url = _url(listen)
    period = duration(scenario.SCHEDULE[scenario.TRANSCODE])
    return f"""\
Open the status page: {url}/

The real daemon is watching a simulated Laravel app, with queues in {"Redis" if on_redis else "SQLite"}:
{scenario.DESCRIPTION}

On the page, watch the transcode job fill its lease: a warning at 80%, a breach
at {duration(scenario.RETRY_AFTER)}, and the fix. It happens again every {period}.

In another terminal, try:
  {_program()} status --url {url} --watch
  curl {url}/metrics

Ctrl-C stops the demo and removes its files.
"""


def _url(listen: Listen) -> str:
    host = _LOOPBACK_OF_ANY.get(listen.host, listen.host)
    return f"http://{describe_listen(Listen(host, listen.port))}"


def _program() -> str:
    """The command to paste. `make demo` runs it from a virtual environment that is not on the PATH."""
    name = Path(sys.argv[0]).name
    return shlex.quote(name if shutil.which(name) else sys.argv[0])
