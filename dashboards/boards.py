"""Every dashboard."""

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from dashboards.backends import backends
from dashboards.capacity import capacity
from dashboards.leases import leases
from dashboards.overview import overview

_DASHBOARDS = (overview, leases, capacity, backends)


def dashboard_files() -> dict[str, str]:
    """The text of each dashboard, by its file's name."""
    encoder = JSONEncoder(sort_keys=True, indent=2)
    return {f"{board.uid}.json": f"{encoder.encode(board)}\n" for board in (build() for build in _DASHBOARDS)}
