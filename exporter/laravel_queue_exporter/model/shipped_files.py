"""The runbooks and dashboards that ship with the code."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def shipped(relative_path: str) -> Path:
    """The path of a shipped file. It is inside the package in a wheel, and at the top of a checkout."""
    packaged = _PACKAGE / relative_path
    return packaged if packaged.exists() else _PACKAGE.parent.parent / relative_path
