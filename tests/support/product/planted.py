"""Planting secrets, and searching outputs for them."""

import base64
import re

from tests.support.laravel.payloads import JOB_SECRET
from tests.support.servers.database import PASSWORD
from tests.support.servers.least_privilege import MONITOR_PASSWORD

_MARK = "planted"
# A login travels in base64, which encodes the mark in one of three ways.
_ENCODED = (base64.b64encode(b"." * n + _MARK.encode()).decode()[(0, 2, 3)[n] : 9 + n] for n in range(3))
_SECRET = re.compile(
    "|".join(
        (
            f"(?i:{_MARK}[a-z]*)",
            *map(re.escape, (*_ENCODED, PASSWORD, MONITOR_PASSWORD, JOB_SECRET, "PRIVATE KEY")),
        )
    )
)


def secret(place):
    """Letters alone, so that no escaping, encoding or change of case hides it, and a leak names its place."""
    assert re.fullmatch("[a-z]+", place)
    return _MARK + place


def is_planted(text):
    return bool(re.search(f"{_MARK}[a-z]", text))


def leaks(outputs, key_files=()):
    """The secrets in each of the named `outputs` that has any. Each line of `key_files` is one too."""
    assert all(outputs.values()), f"Nothing to search in {[name for name in outputs if not outputs[name]]}"
    lines = [line for file in key_files for line in file.read_text().splitlines() if len(line) > 16]
    found = {
        name: {*_SECRET.findall(text), *(line for line in lines if line in text)}
        for name, text in outputs.items()
    }
    return {name: secrets for name, secrets in found.items() if secrets}
