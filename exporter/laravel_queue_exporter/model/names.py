"""Placeholder names, and how an app's name relates to its key prefixes."""

import re

# The label value for everything that is over a limit.
OTHER = "__other__"
# The class of a job whose payload could not be read.
UNKNOWN_CLASS = "unknown"
DEFAULT_QUEUE = "default"


def slug(name: str, separator: str = "_") -> str:
    """An app's name as Laravel's `Str::slug` writes it in default key prefixes: `my_shop` for `My Shop`.

    Laravel first converts the name to ASCII. This function leaves other letters as they are.
    """
    words = re.sub(r"[^-\w\s]", "", name.replace("@", " at ").lower())
    return re.sub(r"[-_\s]+", separator, words).strip(separator)


def application_of_prefix(prefix: str) -> str:
    """The app name in a Redis prefix: `shop` for `shop_database_` and `shop-database-`."""
    return re.sub(r"[-_]database[-_]$", "", prefix).strip("-_:{}") or "unprefixed"
