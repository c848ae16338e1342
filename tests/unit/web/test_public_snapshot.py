"""What is left out for a listener that anyone may reach."""

import msgspec
import pytest

from laravel_queue_exporter.model.snapshot import Unseen
from laravel_queue_exporter.web.public_snapshot import public_snapshot
from tests.support.product.busy_snapshot import busy_snapshot
from tests.unit.terminal.snapshots import redis_server, snapshot, source, stall


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("cannot open /srv/my shop/db.sqlite: denied", "cannot open (path hidden): denied"),
        ("no file '~/certs/ca.pem'", "no file '(path hidden)'"),
        ("at sqlite:////srv/shop/db.", "at (path hidden)."),
        ("deploy/worker.conf is too large", "(path hidden) is too large"),
        ("unknown (Procfile:3, .env:12)", "unknown ((path hidden), (path hidden))"),
        ("shop/redis/mail on 127.0.0.1:6379", None),
        ("refused (https://sqs.example.com:443/1/mail)", None),
        ("config/queue.php does not define it", None),
    ],
)
def test_paths_go_and_the_rest_of_a_text_stays(text, shown):
    [unseen] = public_snapshot(snapshot(unseen=(Unseen("A file in my shop", text),))).unseen

    assert unseen == Unseen("A file in (path hidden)", shown or text)


def test_sockets_stay_apart_under_names_that_are_the_same_everywhere():
    paths = ("/run/my redis", "/run/my redis-2")
    problem = stall("", labels={"server": paths[1]}, summary=f"Redis at {paths[1]} is full.")
    sources = tuple(source(server=path) for path in paths)

    public = public_snapshot(
        snapshot(sources=sources, redis_servers=(redis_server(server=paths[0]),), problems=(problem,))
    )

    assert [each.server for each in public.sources] == ["socket 1", "socket 2"]
    assert public.problems[0].summary == "Redis at socket 2 is full."
    assert b"/run" not in msgspec.json.encode(public)


def test_queues_and_alerts_are_unchanged():
    state = busy_snapshot()

    public = public_snapshot(state)

    assert (public.queues, public.problems) == (state.queues, state.problems)
    assert public.audits[0].findings[0].place == "(path hidden)"
