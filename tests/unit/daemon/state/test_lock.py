"""The lock on the state folder."""

import errno
import fcntl
import os

import pytest

from laravel_queue_exporter.daemon.state.lock import locked
from laravel_queue_exporter.model.errors import UserError


def test_it_is_held_under_any_name_of_the_folder_until_it_is_released(tmp_path):
    (tmp_path / "link").symlink_to("state")

    with (
        locked(tmp_path / "state"),
        pytest.raises(UserError, match="Another daemon"),
        locked(tmp_path / "link"),
    ):
        pass
    with locked(tmp_path / "link"):
        pass


def test_a_daemon_that_can_only_read_the_folder_is_refused_too(tmp_path, monkeypatch):
    real_open = os.open

    def read_only(path, flags, *mode):
        if flags != os.O_RDONLY:
            raise OSError(errno.EROFS, "Read-only file system")
        return real_open(path, flags, *mode)

    with locked(tmp_path):
        monkeypatch.setattr(os, "open", read_only)
        with pytest.raises(UserError, match="Another daemon"), locked(tmp_path):
            pass


def test_a_folder_that_cannot_be_made_or_locked_stops_no_daemon(tmp_path, monkeypatch, caplog):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    (tmp_path / "file").touch()
    monkeypatch.setattr(fcntl, "flock", no_locks)

    with locked(None), locked(tmp_path / "file" / "state"), locked(tmp_path):
        assert caplog.text.count("cannot be locked: No locks available") == 1
