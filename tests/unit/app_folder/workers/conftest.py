"""Apps to read workers from."""

import pytest

from laravel_queue_exporter.app_folder.app import read_app
from tests.support.laravel.app_folders import make_app


@pytest.fixture
def read(tmp_path):
    """Reads a fresh app to which these files are added."""
    return lambda files, **options: read_app(make_app(tmp_path / "app", files=files, **options))
