"""Paths as a code host knows them: from the root of the checkout, where CI runs its commands."""

import os
from pathlib import Path

from laravel_queue_exporter.model.facts import Place


def path_in_checkout(app_folder: Path, place: Place) -> Path:
    """Relative to the working directory. If the file is outside it, as the audit names it."""
    file = Path(os.path.normpath(app_folder.resolve() / place.file))
    return file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else Path(place.file)
