"""Hash tags, which keep keys in one slot of a cluster, and how Horizon gives its prefix one."""

import re

_HASH_TAG = re.compile(r"[^{]*\{[^}]+\}")


def has_hash_tag(name: str) -> bool:
    return bool(_HASH_TAG.match(name))


def on_a_cluster(prefix: str) -> str:
    """Horizon wraps the whole prefix in braces, unless it has a hash tag already."""
    return prefix if has_hash_tag(prefix) else f"{{{prefix}}}"


def forms_of(prefix: str) -> tuple[str, ...]:
    """What a prefix may be on a cluster, where it is not known whether this Horizon wraps it."""
    return tuple(dict.fromkeys((prefix, on_a_cluster(prefix))))
