"""A broken file is named with its line, and the rest is still read."""

import pytest

from laravel_queue_exporter.app_folder.app import read_app
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.facts import Place
from tests.support.laravel.app_folders import make_app, write_files

ALIAS_BOMB = "services:\n  a0: &a0 [x, x]\n" + "".join(
    f"  a{level}: &a{level} [*a{level - 1}, *a{level - 1}]\n" for level in range(1, 40)
)


@pytest.mark.parametrize(
    ("name", "content", "line", "why"),
    [
        ("compose.yml", 'services:\n  a:\n    command: "s3cret\n', 3, "not valid YAML"),
        ("compose.yml", "services:\n  a: *s3cret\n", 2, "an alias has no anchor"),
        ("compose.yml", "services:\n\ta: b\n", 2, "found a tab"),
        ("worker.conf", '[program:a]\ncommand="php artisan queue:work"\n', 2, "inside quotes"),
        ("worker.sh", "php artisan queue:work \N{EN DASH}timeout=5", 1, "typographic dash"),
        ("worker.sh", "php artisan queue:work redis --queue=high, low", 1, "stray word"),
        ("compose.yml", "services: " + "[" * 5000, 1, "nested more than 50"),
        ("compose.yml", "services: &loop [*loop]", 1, "nested more than 50"),
        ("compose.yml", ALIAS_BOMB, 2, "too large once its aliases"),
        ("worker.conf", "[program:a]\ncommand=true\ns3cret\n", 3, "expected a [section] or key=value"),
        ("worker.sh", "true\nphp artisan queue:work 's3cret\n", 2, "a quote is not closed"),
        ("worker.sh", "php artisan queue:work\n" * 20_000, 1, "limit of 256 KiB"),
        (
            "app/Jobs/A.php",
            "<?php\nclass A implements ShouldQueue {\n  public $a = = 's3cret';\n}",
            3,
            "syntax",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file(read, name, content, line, why):
    facts = read({name: content, "Procfile": "worker: php artisan queue:work\n"})
    (unread,) = facts.unread
    assert unread.places == (Place(name, line),)
    assert why in unread.why
    assert "s3cret" not in repr(facts.unread)
    assert [worker.name for worker in facts.workers] == ["worker"]


def test_a_large_binary_is_not_a_fault(read):
    assert read({"frankenphp": bytes(3 * 2**20)}).unread == ()


def test_variables_that_double_at_each_step_become_unknown(read):
    script = "A=x\n" + "A=$A$A\n" * 100 + "php artisan queue:work --queue=$A\n"
    (worker,) = read({"worker.sh": script}).workers
    assert worker.queues.why.startswith("--queue depends on the variable")


def test_worker_paths_are_read_once_each_and_whatever_they_are_called(tmp_path):
    program = "[program:{}]\ncommand=php artisan queue:work\n".format
    app = make_app(tmp_path / "app", files={"deploy/own.conf": program("own")})
    etc = write_files(tmp_path / "etc", {"conf.d/a.conf": program("a"), "dev.txt": program("named")})
    (etc / "conf.d/link.conf").symlink_to(app / "deploy/own.conf")
    (etc / "conf.d/loop").symlink_to("loop")
    facts = read_app(app, worker_paths=[etc / "conf.d", etc / "dev.txt"])
    assert sorted(worker.name for worker in facts.workers) == ["a", "named", "own"]
    assert Place(str(etc / "conf.d/a.conf"), 2) in [worker.place for worker in facts.workers]


def test_a_worker_path_that_does_not_exist_is_refused(tmp_path):
    with pytest.raises(SettingsError, match="nowhere: No such file"):
        read_app(make_app(tmp_path), worker_paths=[tmp_path / "nowhere"])
