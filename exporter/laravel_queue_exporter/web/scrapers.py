"""Knows who scrapes, and when all of them last did."""

from collections import deque
from math import inf

from aiohttp import web

# Prometheus and vmagent send it. So do Alloy and the OpenTelemetry Collector, which use Prometheus's code.
_SCRAPER_HEADER = "X-Prometheus-Scrape-Timeout-Seconds"
_IDENTIFYING_HEADERS = (_SCRAPER_HEADER, "User-Agent", "X-Forwarded-For", "Forwarded")
MAX_SCRAPERS = 64
# Two replicas behind one proxy look like one scraper, so it takes two scrapes to reach both.
_REPLICAS = 2
_LONGEST_USUAL_INTERVAL = 75
_LATE_FACTOR = 1.5


def scraper_of(request: web.BaseRequest) -> int | None:
    """None for a client that stores no series, such as curl. A hash is small whatever a client sends."""
    if request.method != "GET" or _SCRAPER_HEADER not in request.headers:
        return None
    return hash((request.remote, request.query_string, *map(request.headers.get, _IDENTIFYING_HEADERS)))


class Scrapers:
    """The times of each scraper's latest scrapes."""

    def __init__(self) -> None:
        self._times: dict[int, deque[float]] = {}  # The one that has been silent longest is first.

    def __contains__(self, scraper: int) -> bool:
        return scraper in self._times

    def note(self, scraper: int, now: float) -> float:
        """Notes a scrape. Returns a time since which every active scraper had been served before it."""
        own = self._times.pop(scraper, None) or deque(maxlen=_REPLICAS + 1)
        active = [own, *(times for times in self._times.values() if _is_active(times, now))]
        served = min(times[-_REPLICAS] if len(times) >= _REPLICAS else -inf for times in active)
        own.append(now)
        self._times[scraper] = own
        if len(self._times) > MAX_SCRAPERS:
            del self._times[next(iter(self._times))]
        return served


def _is_active(times: deque[float], now: float) -> bool:
    patience = _LATE_FACTOR * (times[-1] - times[0]) if len(times) > _REPLICAS else _LONGEST_USUAL_INTERVAL
    return now - times[-1] <= patience
