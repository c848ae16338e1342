"""Finding and running the programs that the tests need."""

import os
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).parents[3]


def find_program(name):
    """The path of a program. A missing one fails the test, since a skip would pass unnoticed."""
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [os.environ.get("PATH", os.defpath), "/usr/sbin", *map(str, postgres)]
    if path := shutil.which(name, path=os.pathsep.join(folders)):
        return path
    raise RuntimeError(f"{name} is not installed; `make test` installs it")


def run_program(name, *args, timeout=120, **options):
    """The standard output of a program that must succeed."""
    command = [find_program(str(name)), *map(str, args)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False, **options)
    if result.returncode:
        raise RuntimeError(f"{command} exited with {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout
