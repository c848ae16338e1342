"""Paths relative to the root of the checkout, which is where CI runs and what code hosts expect."""

import os
from pathlib import Path

from laravel_queue_exporter.model.facts import Place


def path_in_checkout(app_folder: Path, place: Place) -> Path:
    """The path from the working directory. A file outside it keeps the name that the audit gave it."""
    file = Path(os.path.normpath(app_folder.resolve() / place.file))
    return file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else Path(place.file)
