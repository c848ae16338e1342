"""HTTP requests to the servers that a test started."""

import urllib3

from tests.support.system.waiting import DEADLINE_SECONDS


def get(url, **query):
    """The response, whatever its status. No proxy is used and nothing is retried."""
    with urllib3.PoolManager() as pool:
        return pool.request("GET", url, fields=query, retries=False, timeout=DEADLINE_SECONDS)
