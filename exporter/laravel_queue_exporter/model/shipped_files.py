"""The runbooks and dashboards that ship with the code."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def shipped(relative_path: str) -> Path:
    """A wheel holds them in the package, and a checkout at its top."""
    packaged = _PACKAGE / relative_path
    return packaged if packaged.exists() else _PACKAGE.parent.parent / relative_path
