"""Audits of apps that are written to disk and read back."""

import pytest

from laravel_queue_exporter.app_folder.app import read_app
from laravel_queue_exporter.audit.auditor import audit_app
from tests.support.laravel.app_folders import make_app
from tests.support.laravel.audited_apps import REDIS


@pytest.fixture
def audited(tmp_path_factory):
    """Audit a fresh app on Redis with these files."""

    def run(files=None, env=None, **options):
        folder = make_app(tmp_path_factory.mktemp("app"), env=REDIS | (env or {}), files=files, **options)
        return audit_app(read_app(folder))

    return run
