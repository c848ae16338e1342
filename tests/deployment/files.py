"""What is in deploy/. The checks beside this are named check_*.py, so pytest runs them only when asked."""

import yaml

from tests.support.system.programs import CHECKOUT

SYSTEMD = CHECKOUT / "deploy/systemd"
COMPOSE = CHECKOUT / "deploy/compose"
CHART = CHECKOUT / "deploy/helm/laravel-queue-exporter"
EXAMPLE_VALUES = CHECKOUT / "deploy/helm/example-values.yaml"


def read_yaml(path):
    return yaml.safe_load(path.read_text())


def with_secret_files(text, secrets, folder):
    """A config that reads each of `secrets`, a value for each path, from `folder` instead."""
    for path, value in secrets.items():
        (folder / path.name).write_text(f"{value}\n")
        text = text.replace(str(path), str(folder / path.name))
    return text
