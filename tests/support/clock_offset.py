"""Running a program with its wall clock set wrong."""

from pathlib import Path


def clock_offset_env(seconds):
    """Variables that put a program's clock `seconds` ahead.

    The `faketime` command would fork, and signals would then miss the program.
    """
    if not seconds:
        return {}
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if library is None:
        raise RuntimeError("faketime is not installed; `make test` installs it")
    return {"LD_PRELOAD": str(library), "FAKETIME": f"{seconds:+}"}
