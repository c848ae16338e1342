"""The daemon's URLs. None of them touches a backend."""

from collections.abc import Callable
from dataclasses import replace

import msgspec
from aiohttp import web

from laravel_queue_exporter.model.publication import Publication
from laravel_queue_exporter.model.shipped_files import shipped

_METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_LANDING = """<!doctype html><meta charset="utf-8"><title>laravel-queue-exporter</title>
<h1>laravel-queue-exporter</h1>
<p><a href="metrics">Metrics</a> &middot; <a href="api/status">Status as JSON</a>
"""


class Routes:
    """Answers from the current publication. `private`: only this machine can ask."""

    def __init__(self, current: Callable[[], Publication | None], *, private: bool) -> None:
        self._current = current
        self._private = private

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._landing),
            web.get("/metrics", self._metrics),
            web.get("/-/healthy", self._healthy),
            web.get("/api/status", self._status),
            web.get("/runbooks/{alert:[A-Za-z]+}.md", self._runbook),
        ]

    async def _landing(self, _request: web.Request) -> web.Response:
        return web.Response(text=_LANDING, content_type="text/html")

    async def _metrics(self, request: web.Request) -> web.Response:
        publication = self._publication()
        headers = {"Content-Type": _METRICS_TYPE, "Vary": "Accept-Encoding"}
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            return web.Response(
                body=publication.gzipped_metrics, headers=headers | {"Content-Encoding": "gzip"}
            )
        return web.Response(body=publication.metrics, headers=headers)

    async def _healthy(self, _request: web.Request) -> web.Response:
        self._publication()
        return web.Response(text="Healthy\n")

    async def _status(self, _request: web.Request) -> web.Response:
        snapshot = self._publication().snapshot
        shown = snapshot if self._private else replace(snapshot, settings=())
        return web.Response(body=msgspec.json.encode(shown), content_type="application/json")

    async def _runbook(self, request: web.Request) -> web.Response:
        path = shipped("alerts/runbooks") / f"{request.match_info['alert']}.md"
        if path not in path.parent.iterdir():
            raise web.HTTPNotFound(text="No alert has that name\n")
        return web.Response(text=path.read_text(encoding="utf-8"))

    def _publication(self) -> Publication:
        if (publication := self._current()) is None:
            raise web.HTTPServiceUnavailable(
                text="Nothing current to report: starting, or polling has stopped\n"
            )
        return publication
