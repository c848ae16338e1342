"""Gives each scrape its body: the published bytes, unless a new series has to be shown as zero."""

import asyncio
import gzip
import time
from concurrent.futures import ThreadPoolExecutor

from laravel_queue_exporter.metrics.exposition import with_zeros
from laravel_queue_exporter.model.publication import Publication
from laravel_queue_exporter.web.new_series import Held, NewSeries
from laravel_queue_exporter.web.response_cache import Body


class Scrapes:
    """A body with zeros is made off the event loop, and all scrapers share it."""

    def __init__(self) -> None:
        self._new_series = NewSeries(time.monotonic())
        # A thread of its own, so that a scrape never waits for a page.
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="scrape")
        self._latest: tuple[Publication, Held, asyncio.Future[Body]] | None = None

    async def body(self, publication: Publication, scraper: int | None) -> Body:
        if scraper is not None:
            if held := self._new_series.held(publication, scraper, time.monotonic()):
                return await self._body_with_zeros(publication, held)
            self._latest = None
        return Body(publication.metrics, publication.gzipped_metrics)

    async def _body_with_zeros(self, publication: Publication, held: Held) -> Body:
        if not (self._latest and self._latest[0] is publication and self._latest[1] == held):
            self._latest = (
                publication,
                held,
                asyncio.wrap_future(self._thread.submit(_make, publication, held)),
            )
        # Others may be waiting for the same body when this client hangs up.
        return await asyncio.shield(self._latest[2])


def _make(publication: Publication, held: Held) -> Body:
    plain = b"".join(
        with_zeros(family, held[family.header]) if family.header in held else family.text
        for family in publication.families
    )
    return Body(plain, gzip.compress(plain, compresslevel=1))
