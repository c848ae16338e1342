"""What the HTTP side shows to whom."""

import asyncio
import ipaddress
from dataclasses import replace

from laravel_queue_exporter.model.publication import Publication
from laravel_queue_exporter.model.settings import Listen, Origin
from laravel_queue_exporter.model.web import Web
from laravel_queue_exporter.web.server import serving
from tests.support.product.busy_snapshot import busy_snapshot


def test_beyond_loopback_settings_are_shown_only_while_there_is_a_login(monkeypatch):
    monkeypatch.setattr(ipaddress.IPv4Address, "is_loopback", False)
    snapshot = replace(busy_snapshot(), settings=(Origin("state_dir", "/srv/private", "default"),))
    publication = Publication(snapshot=snapshot, metrics=b"", gzipped_metrics=b"")
    current = [Web()]

    async def shows_settings(url, web):
        current[0] = web
        reader, writer = await asyncio.open_connection("127.0.0.1", url.rpartition(":")[2])
        writer.write(b"GET /api/status HTTP/1.0\r\nAuthorization: Bearer t\r\n\r\n")
        answer = await reader.read()
        writer.close()
        assert answer.startswith(b"HTTP/1.0 200")
        return b"/srv/private" in answer

    async def through_reloads():
        async with serving(Listen("127.0.0.1", 0), lambda: publication, lambda: current[0]) as url:
            return [await shows_settings(url, web) for web in (Web(), Web(bearer_token="t"), Web())]

    assert asyncio.run(through_reloads()) == [False, True, False]
