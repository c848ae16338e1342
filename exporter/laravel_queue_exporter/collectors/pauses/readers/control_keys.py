"""The cache keys that control workers: pauses, maintenance mode and the restart signal."""

import re
from collections.abc import Iterable
from itertools import islice

MAX_CONTROL_KEYS = 2000
_CONTROL_KEY = re.compile(r"illuminate:(queue:restart$|queue:paused:|queues:paused$|foundation:down$)")


def control_keys(keys: Iterable[str]) -> set[str]:
    return set(islice(filter(_CONTROL_KEY.search, keys), MAX_CONTROL_KEYS))
