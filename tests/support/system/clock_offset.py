"""Running a program with its wall clock set wrong."""

from pathlib import Path


def clock_offset_env(seconds):
    """Variables that put a program's clock `seconds` ahead.

    The `faketime` command would fork, and signals would then miss the program.
    With libfaketime 0.9.10, Python's `time.sleep` raises EINVAL; `Event.wait` works.
    Its "monotonic fix" makes threads spin while they wait for the GIL, so it is switched off.
    """
    if not seconds:
        return {}
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if library is None:
        raise RuntimeError("faketime is not installed; `make test` installs it")
    return {
        "LD_PRELOAD": str(library),
        "FAKETIME": f"{seconds:+}",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }


def remove_faketime_files(pid):
    """A killed process leaves these behind."""
    for name in (f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}"):
        Path("/dev/shm", name).unlink(missing_ok=True)


class SteppableClock:
    """A wall clock that a test can step while its program runs. Give the program `env`."""

    def __init__(self, path):
        self._path = path
        self.step_to(0)
        self.env = clock_offset_env(1) | {"FAKETIME_TIMESTAMP_FILE": str(path), "FAKETIME_NO_CACHE": "1"}
        del self.env["FAKETIME"]

    def step_to(self, offset):
        draft = self._path.with_suffix(".draft")
        draft.write_text(f"{offset:+}")
        draft.replace(self._path)
