"""Keeps the developer's own variables and folders out of these tests."""

import os

import pytest


@pytest.fixture(autouse=True)
def _clean_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("LQE_") or name in {"STATE_DIRECTORY", "XDG_STATE_HOME"}:
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", "/home/ops")
    monkeypatch.chdir(tmp_path)
