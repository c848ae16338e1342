"""The daemon's URLs. None of them touches a backend."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
from aiohttp import web

from laravel_queue_exporter.model.publication import Publication
from laravel_queue_exporter.model.shipped_files import shipped
from laravel_queue_exporter.web.page.runbook_page import runbook_page
from laravel_queue_exporter.web.page.selection import Selection
from laravel_queue_exporter.web.page.status_page import status_page, waiting_page
from laravel_queue_exporter.web.response_cache import Body, ResponseCache
from laravel_queue_exporter.web.scrapers import scraper_of
from laravel_queue_exporter.web.scrapes import Scrapes

_METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_STATIC = Path(__file__).parent / "page" / "static"
_SAFETY_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
_JSON = _SAFETY_HEADERS | {"Content-Type": "application/json"}
_HTML = _SAFETY_HEADERS | {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}


class Routes:
    """Answers from the current publication. Unless `private`, settings and file paths are left out."""

    def __init__(self, current: Callable[[], Publication | None], scrapes: Scrapes, *, private: bool) -> None:
        self._current = current
        self._scrapes = scrapes
        self._answers = ResponseCache(private=private)

    def table(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._page),
            web.get("/metrics", self._metrics),
            web.get("/-/healthy", self._healthy),
            web.get("/api/status", self._status),
            web.get("/runbooks/{alert:[A-Za-z]+}.md", _runbook),
            *(web.get(f"/static/{path.name}", partial(_static, path)) for path in _STATIC.iterdir()),
        ]

    async def _page(self, request: web.Request) -> web.Response:
        if (publication := self._current()) is None:
            return web.Response(status=503, body=await asyncio.to_thread(waiting_page), headers=_HTML)
        selection = Selection.of(request.query.get("q", ""), request.query.getall("all", ()))
        make = partial(status_page, selection=selection)
        return _respond(request, await self._answers.get(publication.snapshot, selection, make), _HTML)

    async def _metrics(self, request: web.Request) -> web.Response:
        body = await self._scrapes.body(self._publication(), scraper_of(request))
        return _respond(request, body, {"Content-Type": _METRICS_TYPE})

    async def _healthy(self, _request: web.Request) -> web.Response:
        self._publication()
        return web.Response(text="Healthy\n")

    async def _status(self, request: web.Request) -> web.Response:
        body = await self._answers.get(self._publication().snapshot, "json", msgspec.json.encode)
        return _respond(request, body, _JSON)

    def _publication(self) -> Publication:
        if (publication := self._current()) is None:
            raise web.HTTPServiceUnavailable(
                text="Nothing current to report: starting, or polling has stopped\n"
            )
        return publication


async def _runbook(request: web.Request) -> web.Response:
    path = shipped("alerts/runbooks") / f"{request.match_info['alert']}.md"
    if path not in path.parent.iterdir():
        raise web.HTTPNotFound(text="No alert has that name\n")
    if "text/html" in request.headers.get("Accept", ""):
        return web.Response(body=await asyncio.to_thread(runbook_page, path), headers=_HTML)
    return web.Response(text=path.read_text(encoding="utf-8"), headers=_SAFETY_HEADERS)


async def _static(path: Path, _request: web.Request) -> web.FileResponse:
    """A browser checks for a new version each time, so that an upgrade shows at once."""
    return web.FileResponse(path, headers=_SAFETY_HEADERS | {"Cache-Control": "no-cache"})


def _respond(request: web.Request, body: Body, headers: dict[str, str]) -> web.Response:
    headers = headers | {"Vary": "Accept-Encoding"}
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return web.Response(body=body.gzipped, headers=headers | {"Content-Encoding": "gzip"})
    return web.Response(body=body.plain, headers=headers)
