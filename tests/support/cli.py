"""Running the installed command, as a user would."""

import os
import subprocess
import sys
from pathlib import Path

EXECUTABLE = Path(sys.executable).parent / "laravel-queue-exporter"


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
