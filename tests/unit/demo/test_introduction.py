"""The commands that the demo suggests can be pasted."""

import pytest

from laravel_queue_exporter.demo.introduction import introduction
from laravel_queue_exporter.model.settings import Listen


@pytest.mark.parametrize(
    ("listen", "url"),
    [
        (Listen(), "http://127.0.0.1:19727"),
        (Listen("0.0.0.0", 9000), "http://127.0.0.1:9000"),
        (Listen("::", 9000), "http://[::1]:9000"),
    ],
)
def test_the_suggestions_name_the_program_as_it_was_run_and_an_address_that_answers(monkeypatch, listen, url):
    monkeypatch.setattr("sys.argv", [".venv/bin/laravel-queue-exporter", "demo"])
    monkeypatch.setenv("PATH", "")

    lines = introduction(listen, on_redis=False).splitlines()

    assert f"  .venv/bin/laravel-queue-exporter status --url {url} --watch" in lines
    assert f"  curl {url}/metrics" in lines
    assert max(map(len, lines)) <= 80
