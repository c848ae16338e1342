"""What the demo prints first: what is going on, and what to try."""

import shlex
import shutil
import sys
from pathlib import Path

from laravel_queue_exporter.demo import story
from laravel_queue_exporter.model.settings import Listen
from laravel_queue_exporter.settings.origins import describe_listen

_LOOPBACK_OF_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # noqa: S104 - nothing is bound here


def introduction(listen: Listen, *, on_redis: bool) -> str:
    url = _url(listen)
    return f"""\
Open the status page: {url}/

The real daemon is watching a simulated Laravel app, with queues in {"Redis" if on_redis else "SQLite"}:
{story.DESCRIPTION}

On the page, watch the transcode job fill its lease: a warning at 80%, a breach
at {story.RETRY_AFTER} s, and the fix. It happens again every {story.SCHEDULE[story.TRANSCODE]} s.

In another terminal, try:
  {_program()} status --url {url} --watch
  curl {url}/metrics

Ctrl-C stops the demo and removes its files.
"""


def _url(listen: Listen) -> str:
    host = _LOOPBACK_OF_ANY.get(listen.host, listen.host)
    return f"http://{describe_listen(Listen(host, listen.port))}"


def _program() -> str:
    """`make demo` runs it from a virtual environment that is not on the PATH."""
    name = Path(sys.argv[0]).name
    return shlex.quote(name if shutil.which(name) else sys.argv[0])
