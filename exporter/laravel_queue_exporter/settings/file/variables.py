"""Substitutes `${NAME}` and `${file:/path}` in a value that is already parsed, so neither can add keys."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import quote

from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.settings.secret_file import read_secret

_REFERENCE = re.compile(
    r"(?P<escaped>\$\$\{)|\$\{(?:(?P<name>[A-Za-z_][A-Za-z0-9_]*)\}|file:(?P<file>/[^{}\x00-\x1f]*)\})?"
)


def substitute(text: str, environment: Mapping[str, str]) -> str:
    return _substitute(text, environment, lambda value, _: value)


def substitute_in_url(text: str, environment: Mapping[str, str]) -> str:
    """A variable in the login or in an option's value is percent-encoded. Elsewhere it is left as it is."""
    # The slashes in a file's path are not part of the URL.
    masked = _REFERENCE.sub(lambda match: "x" * len(match[0]), text)

    def encode(value: str, position: int) -> str:
        before, after = masked[:position], masked[position:]
        in_login = re.search(r"://[^/?]*$", before) and re.match(r"[^/?]*@", after)
        in_option = re.search(r"[?&][^&=]+=[^&]*$", before)
        # Unless a password follows, the colon stays, so that one variable can hold `user:password`.
        safe = "" if in_login and ":" in after.partition("@")[0] else ":"
        return quote(value, safe=safe, errors="surrogateescape") if in_login or in_option else value

    return _substitute(text, environment, encode)


def _substitute(text: str, environment: Mapping[str, str], encode: Callable[[str, int], str]) -> str:
    names = [match["name"] for match in _REFERENCE.finditer(text) if not (match["escaped"] or match["file"])]
    if None in names and "${file:" in text:
        raise SettingsError("has a ${file:...} that is not closed, or whose path is not absolute")
    if None in names:
        raise SettingsError("has a ${ that does not start a ${NAME}; write $${ for the characters themselves")
    unset = list(dict.fromkeys(name for name in names if name not in environment))
    if len(unset) == 1:
        raise SettingsError(f"the variable {unset[0]} is not set")
    if unset:
        raise SettingsError(f"the variables {', '.join(unset)} are not set")

    def replacement(match: re.Match[str]) -> str:
        if match["escaped"]:
            return "${"
        value = read_secret(Path(match["file"])) if match["file"] else environment[match["name"]]
        return encode(value, match.start())

    return _REFERENCE.sub(replacement, text)
