"""Running the installed command, as a user would."""

import itertools
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.servers.least_privilege import any_server_is_guarded, apply_grants

EXECUTABLE = Path(sys.executable).parent / "laravel-queue-exporter"
_SOURCE_FLAGS = re.compile(r"--(config|app|env-file|workers|(redis|database|retry|worker)-\w+|name)")


def cli_env(extra=None):
    """The environment without the developer's own exporter settings, plus `extra`."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("LQE_") and name not in {"STATE_DIRECTORY", "PYTHONPATH", "FORCE_COLOR"}
    }
    return inherited | {"COLUMNS": "200"} | {name: str(value) for name, value in (extra or {}).items()}


def run_cli(*args, env=None, cwd=None, timeout=60, executable=EXECUTABLE):
    """Run a command to its end. The result has `returncode`, `stdout` and `stderr`."""
    if args[:1] == ("status",) and "--url" not in args:
        grant(*args, env=env, cwd=cwd)
    return subprocess.run(
        [executable, *map(str, args)],
        env=cli_env(env),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )


def grant(*args, with_config=False, env=None, cwd=None, in_use=lambda: False):
    """Gives the monitoring user what `grants` prints for the source flags among `args`, and no more."""
    if any_server_is_guarded():
        pairs = itertools.pairwise(map(str, args))
        flags = [word for pair in pairs if _SOURCE_FLAGS.fullmatch(pair[0]) for word in pair]
        asked = ["--with-config"] if with_config else []
        apply_grants(run_cli("grants", *flags, *asked, env=env, cwd=cwd).stdout, in_use)
