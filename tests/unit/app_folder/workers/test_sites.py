"""Which of a server's programs are this app's, and which of its files are read."""

import pytest

from laravel_queue_exporter.app_folder.app import read_app
from tests.support.laravel.app_folders import make_app, write_files

SUPERVISOR = "[program:w]\ncommand=php {folder}/artisan queue:work --queue={queue}\n"


def queues(facts):
    return sorted(queue for worker in facts.workers for queue in worker.queues.value)


def programs(**folders):
    return {f"{queue}.conf": SUPERVISOR.format(folder=at, queue=queue) for queue, at in folders.items()}


@pytest.fixture
def read_with(tmp_path):
    """Reads Shop's second release, with these files under --workers."""
    app = make_app(tmp_path / "site/releases/2", env={"APP_NAME": "Shop"})
    write_files(tmp_path, dict.fromkeys(("site/releases/1/artisan", "blog/artisan"), "<?php"))
    (tmp_path / "site/current").symlink_to(app)
    return lambda files: read_app(app, worker_paths=[write_files(tmp_path / "conf.d", files)])


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".conf", SUPERVISOR),
        (".conf", "[program:w]\ndirectory={folder}\ncommand=php artisan queue:work --queue={queue}\n"),
        (".conf", "[program:w]\ncommand=sh -c 'cd {folder} && php artisan queue:work --queue={queue}'\n"),
        (
            ".service",
            "[Service]\nWorkingDirectory={folder}\nExecStart=php artisan queue:work --queue={queue}",
        ),
        (".cron", "* * * * * cd {folder} && php ./artisan queue:work --queue={queue}\n"),
    ],
)
def test_another_app_on_the_server_is_skipped(read_with, tmp_path, suffix, text):
    folders = {"live": "site/current", "older": "site/releases/1", "theirs": "blog"}
    files = {name + suffix: text.format(folder=tmp_path / at, queue=name) for name, at in folders.items()}
    facts = read_with(files)
    assert (queues(facts), facts.ignored_workers) == (["live", "older"], ())


def test_files_that_only_run_another_app_say_so(read_with, tmp_path):
    facts = read_with(programs(theirs=tmp_path / "blog"))
    assert facts.workers == ()
    assert "they run another app" in facts.ignored_workers[0].why


@pytest.mark.parametrize(
    ("folders", "taken"),
    [
        ({"a": "/absent/www"}, ["a"]),
        ({"a": "/absent/x/current", "b": "/absent/x/releases/7"}, ["a", "b"]),
        ({"a": "/absent/shop.com/current", "b": "/absent/blog.com", "c": "/absent/dev.shop.com"}, ["a"]),
        ({"a": "/absent/shop.com", "b": "/absent/shop.org"}, []),
        ({"a": "/absent/wiki", "b": "/absent/blog"}, []),
    ],
)
def test_folders_that_are_not_on_this_machine(read_with, folders, taken):
    facts = read_with(programs(**folders))
    assert queues(facts) == taken
    assert [len(unknown.places) for unknown in facts.ignored_workers] == ([] if taken else [2])


def test_each_of_the_apps_own_deployments_may_have_its_folder(read):
    files = {f"{name}/w.conf": SUPERVISOR.format(folder=f"/absent/{name}", queue=name) for name in "ab"}
    assert queues(read(files)) == ["a", "b"]


def test_what_lies_directly_in_a_given_folder_may_be_called_anything(read_with):
    names = ["dev.shop.com", "docs-worker", "example.com"]
    assert queues(read_with(programs(**dict.fromkeys([*names, "dev/below"], ".")))) == names


def test_a_supervisor_file_may_be_named_after_its_work(read):
    names = ["supervisor/docs-worker", "supervisor/worker.dev", "docs/supervisor/worker"]
    assert queues(read(programs(**dict.fromkeys(names, ".")))) == names[:1]
