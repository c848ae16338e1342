"""The file that `artisan down` leaves in an app's folder."""

from pathlib import Path

from laravel_queue_exporter.model.errors import SourceError


class MaintenanceFile:
    """One application's `storage/framework/down`."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def exists(self) -> bool:
        try:
            return self._file.exists()
        except OSError as error:
            raise SourceError(f"{self._file}: {error.strerror}") from None

    def close(self) -> None:
        """It holds nothing open."""
