"""Substitutes `${NAME}` in a value that YAML has already parsed, so that a variable cannot add structure."""

import re
from collections.abc import Callable, Mapping
from urllib.parse import quote

from laravel_queue_exporter.model.errors import SettingsError

_REFERENCE = re.compile(r"(?P<escaped>\$\$\{)|\$\{(?:(?P<name>[A-Za-z_][A-Za-z0-9_]*)\})?")


def substitute(text: str, environment: Mapping[str, str]) -> str:
    return _substitute(text, environment, lambda value, _: value)


def substitute_in_url(text: str, environment: Mapping[str, str]) -> str:
    """A variable in the login or in an option's value is percent-encoded. Elsewhere it is URL syntax."""

    def encode(value: str, position: int) -> str:
        before, after = text[:position], text[position:]
        in_login = re.search(r"://[^/?]*$", before) and re.match(r"[^/?]*@", after)
        in_option = re.search(r"[?&][^&=]+=[^&]*$", before)
        # The colon stays, so that one variable can hold `user:password`.
        return quote(value, safe=":", errors="surrogateescape") if in_login or in_option else value

    return _substitute(text, environment, encode)


def _substitute(text: str, environment: Mapping[str, str], encode: Callable[[str, int], str]) -> str:
    names = [match["name"] for match in _REFERENCE.finditer(text) if not match["escaped"]]
    if None in names:
        raise SettingsError("has a ${ that does not start a ${NAME}; write $${ for the characters themselves")
    unset = list(dict.fromkeys(name for name in names if name not in environment))
    if len(unset) == 1:
        raise SettingsError(f"the variable {unset[0]} is not set")
    if unset:
        raise SettingsError(f"the variables {', '.join(unset)} are not set")
    return _REFERENCE.sub(
        lambda match: "${" if match["escaped"] else encode(environment[match["name"]], match.start()), text
    )
