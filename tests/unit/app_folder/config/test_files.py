"""Reading and walking an app's folder within the limits."""

import os

import pytest

from laravel_queue_exporter.app_folder import files as limits
from laravel_queue_exporter.app_folder.files import AppFiles
from laravel_queue_exporter.model.errors import SettingsError
from tests.support.laravel.app_folders import write_files


def walked(files):
    return [files.name(path) for path in files.walk()]


def test_packages_and_storage_are_never_entered_even_through_a_link(tmp_path):
    hidden = ["vendor/a.php", "node_modules/a.php", "storage/a.php", ".git/a", "packages/x/vendor/a.php"]
    app = write_files(tmp_path / "app", dict.fromkeys([*hidden, "app/b.php", "a.php"], ""))
    write_files(tmp_path, {"shared/storage/public/a.php": ""})
    (app / "libraries").symlink_to("vendor")
    (app / "uploads").symlink_to(tmp_path / "shared/storage/public")
    assert walked(AppFiles(app)) == ["a.php", "app/b.php"]


def test_links_lead_to_each_folder_once_and_never_to_other_releases(tmp_path):
    write_files(tmp_path, {"releases/1/old.php": "", "releases/2/app/new.php": "", "jobs/job.php": ""})
    app = tmp_path / "releases/2"
    for link, target in {"app/loop": "..", "all": "..", "one": "../../jobs", "two": "../../jobs"}.items():
        (app / link).symlink_to(target)
    (tmp_path / "jobs/again").symlink_to(".")
    assert walked(AppFiles(app)) == ["app/new.php", "one/job.php"]


def test_depth_and_count_stop_at_their_limits(tmp_path, monkeypatch):
    files = AppFiles(write_files(tmp_path, {"d/" * 40 + "deep.php": "", "top.php": ""}))
    assert walked(files) == ["top.php"]
    monkeypatch.setattr(limits, "MAX_WALK_ENTRIES", 1)
    assert walked(files) == []
    assert ["limit of 32" in files.problems[0].why, "limit of 1 " in files.problems[1].why] == [True, True]


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda path: path.write_bytes(b" " * (limits.MAX_FILE_BYTES + 1)), "limit of 2 MiB"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.symlink_to(path.name), "cannot be read"),
        (lambda path: path.symlink_to("gone"), "does not exist"),
    ],
)
def test_a_file_that_cannot_be_read_differs_from_an_absent_one(make, why, tmp_path):
    make(tmp_path / "odd")
    files = AppFiles(tmp_path)
    assert (files.read("odd"), files.read("absent")) == (None, None)
    assert why in files.problem_with("odd").why
    assert files.problem_with("absent") is None


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(SettingsError, match="is not a folder"):
        AppFiles(tmp_path / "none")
