"""PHP's `parse_url` and `json_decode`, which apps and Laravel use to split a connection URL."""

import json
import re

from laravel_queue_exporter.app_folder.php.conversions import in_range, to_key
from laravel_queue_exporter.app_folder.php.values import Data, PhpArray, UndecidableError
from laravel_queue_exporter.model.facts import Known

MAX_PORT = 65535
MALFORMED_URL = "a URL is malformed; in a password write / as %2F, ? as %3F and # as %23"
URL_PARTS = ("scheme", "host", "port", "user", "pass", "path", "query", "fragment")

_URL = re.compile(
    r"(?P<scheme>[A-Za-z0-9+.-]+)://"
    r"(?:(?P<user>[^:/?#]*)(?::(?P<pass>[^/?#]*))?@)?"
    r"(?P<host>\[[0-9A-Fa-f:.]+\]|[^:/?#@\[\]]+)(?::(?P<port>[0-9]{1,5})?)?"
    r"(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#(?P<fragment>.*))?"
)


def parse_url(url: str) -> dict[str, str | int]:
    """The parts of a URL that has a scheme and a host, in PHP's order."""
    if not url:
        return {"path": ""}
    match = _URL.fullmatch(url) if url.isprintable() else None
    if not match or int(match["port"] or 0) > MAX_PORT:
        raise UndecidableError(MALFORMED_URL)

    return {
        name: int(match[name]) if name == "port" else match[name]
        for name in URL_PARTS
        if match[name] is not None
    }


def decode_json(text: str) -> Data:
    """Decodes objects as arrays. Raises ValueError if the text is not JSON."""
    return _from_json(json.loads(text, parse_constant=int))


def _from_json(item: object) -> Data:
    if isinstance(item, dict):
        return PhpArray({to_key(key): Known(_from_json(entry)) for key, entry in item.items()})
    if isinstance(item, list):
        return PhpArray.of(Known(_from_json(entry)) for entry in item)
    if isinstance(item, int | float):
        return in_range(item)
    # As in PHP, a lone surrogate is an error.
    return item.encode().decode() if isinstance(item, str) else None
