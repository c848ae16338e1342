"""Evaluating PHP, and reading a fresh app with some changes."""

import pytest

from laravel_queue_exporter.app_folder.config import load_config
from laravel_queue_exporter.app_folder.files import AppFiles
from laravel_queue_exporter.app_folder.php import PhpFile, Project, evaluate_file
from tests.support.laravel.app_folders import make_app


@pytest.fixture
def value_of(tmp_path):
    """Evaluates some PHP statements."""
    project = Project(AppFiles(tmp_path))
    return lambda code: evaluate_file(project, PhpFile("code.php", f"<?php {code}".encode()))


@pytest.fixture
def config_of(tmp_path):
    """The config of a fresh app with some changes. A keyword names a config file and gives its array."""

    def read(laravel=13, *, horizon=False, env=None, files=None, **arrays):
        written = {
            f"config/{name.rstrip('_')}.php": f"<?php\nreturn {array};" for name, array in arrays.items()
        }
        folder = make_app(tmp_path, laravel, horizon=horizon, env=env, files=written | (files or {}))
        return load_config(folder).config

    return read
